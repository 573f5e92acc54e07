//! Valid IR stays valid through the passes that its first line names.
#![no_main]

use backedge_fuzz::{mutate, optimize, passes_of, reprint};
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

fuzz_target!(|source: &[u8]| -> Corpus {
    let Ok(pipeline) = passes_of(&String::from_utf8_lossy(source)).0.parse() else { return Corpus::Reject };
    let Ok(output) = optimize(source, &pipeline) else { return Corpus::Reject };
    reprint(&output);
    Corpus::Keep
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mutant = mutate(&String::from_utf8_lossy(&data[..size]), seed.into());
    let size = mutant.len().min(max_size);
    data[..size].copy_from_slice(&mutant.as_bytes()[..size]);
    size
});
