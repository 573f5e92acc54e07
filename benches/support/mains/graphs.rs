//! Finds shortest paths in two ways with the standard collections, and fails unless they agree.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap, VecDeque};

const NODES: u64 = 100_000;

fn main() {
    let targets = |node: u64| (1..5).map(move |step| (node * 7919 + step * step) % NODES);
    let edges: HashMap<u64, Vec<u64>> = (0..NODES).map(|node| (node, targets(node).collect())).collect();

    let (mut by_queue, mut queue) = (HashMap::from([(0, 0u32)]), VecDeque::from([0]));
    while let Some(node) = queue.pop_front() {
        let distance = by_queue[&node] + 1;
        for &next in &edges[&node] {
            by_queue.entry(next).or_insert_with(|| {
                queue.push_back(next);
                distance
            });
        }
    }
    let (mut by_heap, mut heap) = (BTreeMap::new(), BinaryHeap::from([Reverse((0u32, 0))]));
    while let Some(Reverse((distance, node))) = heap.pop() {
        if *by_heap.entry(node).or_insert(distance) == distance {
            let unseen = edges[&node].iter().filter(|next| !by_heap.contains_key(next));
            heap.extend(unseen.map(|&next| Reverse((distance + 1, next))));
        }
    }
    let mut sorted: Vec<(u64, u32)> = by_queue.into_iter().collect();
    sorted.sort();
    assert!(sorted.into_iter().eq(by_heap));
}
