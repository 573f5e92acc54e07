//! For the unordered containers. The order of their elements, which C++ leaves open, is not the one that libstdc++ gives.

use std::hash::Hasher;

use rustc_hash::FxHasher;

use crate::code::Access;
use crate::library::{Family, Request};
use crate::machine::Machine;
use crate::shape::Leaf;
use crate::stop::Run;
use crate::value::Scalar;

pub const ROUTINES: &[Family] = &[
    ("_ZSt11_Hash_bytesPKvmm", "zpzz", |machine, request| {
        let mut hasher = FxHasher::with_seed(request.size(2) as usize);
        hasher.write(&machine.bytes_before(&request.arguments[0], request.size(1), None)?);
        Ok(Scalar::new(hasher.finish().into()))
    }),
    ("_ZNKSt8__detail20_Prime_rehash_policy11_M_next_bktEm", "zpz", |_, request| {
        Ok(Scalar::new(buckets_for(request.size(1)).into()))
    }),
    ("_ZNKSt8__detail20_Prime_rehash_policy14_M_need_rehashEmmm", "2pzzz", need_rehash),
];

/// Any number would do, but an even one spreads aligned addresses badly.
fn buckets_for(least: u64) -> u64 {
    least | 1
}

/// Whether a table must grow for more elements, and to how many buckets.
fn need_rehash(machine: &mut Machine, request: &Request) -> Run<Scalar> {
    let load_factor = machine.load(&request.arguments[0], Leaf::int(32), &Access::PLAIN)?;
    let load_factor = f32::from_bits(machine.decisive(&load_factor, "the load factor of a table")? as u32);
    let (buckets, elements) = (request.size(1), request.size(2).saturating_add(request.size(3)));
    let needed = (elements as f64 / f64::from(load_factor)).ceil() as u64;
    let grown = buckets_for(needed.max(buckets.saturating_mul(2)));
    Ok(Scalar::new(if needed > buckets { 1 | u128::from(grown) << 64 } else { 0 }))
}
