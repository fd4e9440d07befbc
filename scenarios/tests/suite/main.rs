//! Tests of the whole product, through the library and the command. They are one program, to link once.

mod command;
mod common;
mod examples;
mod graphs;
mod links;
mod mistakes;
mod repeatable;
mod tcp;
mod topologies;
