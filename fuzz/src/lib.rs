//! What the fuzz targets share.

mod mutate;
mod phis;

use backedge_driver::{PassSettings, Pipeline, Settings, optimize_module};
use backedge_text::{ParseError, Team, read_module};
pub use mutate::{mutate, passes_of};

/// Does what `backedge opt -S -verify-each` does, and panics where a pass fails.
pub fn optimize(source: &[u8], pipeline: &Pipeline) -> Result<Vec<u8>, ParseError> {
    let module = read_module(source.to_vec())?;
    let mut text = Vec::new();
    let passes = PassSettings { record_remarks: true, ..PassSettings::default() };
    let settings = Settings { verify_each: true, report_hints: true, passes, ..Settings::default() };
    let outcome = optimize_module(&module, pipeline, &settings, &Team::ALONE, &mut text)?;
    assert!(!outcome.report.failed, "{}", outcome.report.log);
    outcome.written.expect("writing to memory succeeds");
    Ok(text)
}

/// Reads and writes what backedge has written.
pub fn reprint(output: &[u8]) -> Vec<u8> {
    optimize(output, &Pipeline::default())
        .unwrap_or_else(|error| panic!("the output is refused: {error}\n{}", error.excerpt.concat()))
}
