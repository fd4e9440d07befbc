//! Tests of the whole product, through the library and the command. They are one program, to link once.

mod apps;
mod assumptions;
mod clouds;
mod collectives;
mod command;
mod common;
mod controls;
mod docs;
mod endpoints;
mod events;
mod examples;
mod expectations;
mod extending;
mod fabric_files;
mod figures;
mod forwarders;
mod graphs;
mod headers;
mod hosts;
mod job_files;
mod jobs;
mod layers;
mod link_state;
mod links;
mod lossless;
mod mishaps;
mod mistakes;
mod queues;
mod ranks;
mod rdma;
mod recording;
mod recovery;
mod repeatable;
mod reports;
mod routes;
mod soak;
mod sweeps;
mod switches;
mod tcp;
mod topologies;
mod traffic;
mod training;
mod uet;
mod workloads;

// The copy of Ultra Ethernet's source finds these in its crate.
use paceline::{cc, host, ip, transport};
