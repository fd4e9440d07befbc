//! Tests of the whole product, through the library and the command. They are one program, to link once.

mod apps;
mod clouds;
mod command;
mod common;
mod controls;
mod events;
mod examples;
mod expectations;
mod extending;
mod fabric_files;
mod graphs;
mod links;
mod lossless;
mod mistakes;
mod queues;
mod ranks;
mod rdma;
mod recording;
mod repeatable;
mod reports;
mod sweeps;
mod tcp;
mod topologies;
mod traffic;
mod workloads;
