//! The tables of `-print-passes`, `-stats` and `-time-passes`.

use std::collections::BTreeMap;
use std::time::Duration;

use backedge_driver::levels::{LEVELS, pipeline_of};
use backedge_driver::registry::{Kind, PASSES, Pass};
use backedge_driver::{Pipeline, Report};

pub fn passes() -> String {
    let title = |pass: &Pass| match pass.kind {
        _ if pass.sees_module() => "Module",
        Kind::Loop => "Loop",
        _ => "Function",
    };
    let mut text = String::new();
    for wanted in ["Module", "Function", "Loop"] {
        text += &format!("{wanted} passes:\n");
        for pass in PASSES.iter().filter(|pass| title(pass) == wanted) {
            text += &format!("  {:24}{}\n", pass.name, pass.summary);
            if !pass.options.is_empty() {
                text += &format!("  {:24}<{}>\n", "", pass.options.join(";"));
            }
        }
    }
    text += "Pipelines (backedge's own, not LLVM's):\n";
    text.extend(LEVELS.iter().filter_map(|level| Some(format!("  default<{level}>\n    {}\n", pipeline_of(level)?))));
    text
}

pub fn statistics(report: &Report) -> String {
    let mut totals: BTreeMap<(&str, &str), usize> = BTreeMap::new();
    for &(key, count) in &report.statistics {
        *totals.entry(key).or_default() += count;
    }
    let rows = totals.iter().map(|((pass, description), count)| format!("{count:10} {pass:20} {description}\n"));
    format!("Statistics:\n{}", rows.collect::<String>())
}

pub fn times(pipeline: &Pipeline, report: &Report, whole_run: Duration) -> String {
    let total: Duration = report.times.iter().sum();
    let row = |name: &str, time: Duration| {
        format!(
            "{:10.4} s {:6.1}%  {name}\n",
            time.as_secs_f64(),
            100.0 * time.div_duration_f64(total.max(Duration::from_nanos(1)))
        )
    };
    let rows: String =
        pipeline.steps.iter().zip(&report.times).map(|(step, &time)| row(step.pass.name, time)).collect();
    let wall = format!("{:10.4} s of wall time, with reading and writing\n", whole_run.as_secs_f64());
    format!("Time in passes, summed over threads:\n{rows}{}{wall}", row("all passes", total))
}
