//! Drives the built `rimba` as its users do: real processes, real sockets and a real Redis.
//! The Sui node and the Walrus relayer are stand-ins.

mod access;
mod alerts;
mod archive;
mod bots;
mod buckets;
mod clients;
mod commands;
mod exports;
mod faults;
mod harness;
mod history;
mod outages;
mod outlook;
mod owners;
mod reading;
mod real_rounds;
mod rented_redis;
mod scores;
mod snapshots;
mod store_contract;
mod stores;
mod traces;
mod verify;
mod wallets;
mod walrus;
