//! `backedge opt`.

use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Instant;

use backedge_driver::registry::PASSES;
use backedge_driver::{Outcome, PassFilter, PassSettings, Pipeline, Report, Settings, optimize_module};
use backedge_text::{Team, read_module_for};
use regex_lite::Regex;

use super::arguments::OptArguments;
use super::input::Input;
use super::output::{Draft, write_whole};
use super::{Failure, bitcode, tables};

/// Most file systems allow 255 bytes.
const MAX_FILE_STEM: usize = 200;

pub fn run(arguments: &OptArguments) -> Result<(), Failure> {
    if arguments.print_passes {
        return write_whole(Path::new("-"), |out| out.write_all(tables::passes().as_bytes()));
    }
    let level = arguments.level.as_ref().map(|level| format!("default<O{level}>"));
    let pipeline: Pipeline =
        level.as_ref().or(arguments.passes.as_ref()).map_or("", String::as_str).parse().map_err(Failure::new)?;
    if arguments.print_pipeline_passes {
        return write_whole(Path::new("-"), |out| writeln!(out, "{pipeline}"));
    }
    if arguments.mcpu.as_deref() == Some("native") {
        return Err(Failure::new("-mcpu=native is not known here; name the processor, as `llc --version` prints it"));
    }
    let settings = settings(arguments)?;
    let writes_bitcode = !arguments.text && !arguments.disable_output;
    if writes_bitcode && arguments.output == Path::new("-") && io::stdout().is_terminal() && !arguments.force {
        return Err(Failure::new("bitcode would garble the terminal; use -S for text, -o for a file, or -f"));
    }

    let started = Instant::now();
    let threads = arguments.jobs.or(std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
    let team = Input::size(&arguments.input).map(|size| Team::new(threads, size));
    let Input { name, source, llvm_version } = Input::read_on(&arguments.input, team.as_ref().unwrap_or(&Team::ALONE))?;
    let team = team.unwrap_or_else(|| Team::new(threads, source.len()));
    let (writes_text, size) = (arguments.text && !arguments.disable_output, source.len());
    let (module, draft) = team.beside(
        || read_module_for(source, &team, arguments.mtriple.as_deref()),
        || writes_text.then(|| Draft::new(&arguments.output, size)),
    );
    let module = module.map_err(|error| Failure::in_input(&name, &error))?;
    module.set_processor(arguments.mcpu.as_deref(), &arguments.mattr.join(","));
    let mut draft = draft.transpose()?;
    let mut text = Vec::new();
    let out = draft.as_mut().map_or(&mut text as _, Draft::out);
    let Outcome { report, written } =
        optimize_module(&module, &pipeline, &settings, &team, out).map_err(|error| Failure::in_input(&name, &error))?;

    deliver_report(arguments, &report)?;
    if report.failed {
        return Err(Failure::silent());
    }
    if arguments.time_passes {
        io::stderr().write_all(tables::times(&pipeline, &report, started.elapsed()).as_bytes())?;
    }
    if let Some(draft) = draft {
        draft.publish(written)?;
    } else if writes_bitcode {
        let bitcode = bitcode::assemble(&text, llvm_version.or_else(|| bitcode::clang_version(&text)))?;
        write_whole(&arguments.output, |out| out.write_all(&bitcode))?;
    }
    // All has been flushed. To end at once spares the freeing of the module, and the allocator's tidying.
    signal_hook::low_level::exit(0)
}

fn settings(arguments: &OptArguments) -> Result<Settings, Failure> {
    let by_name = |all: bool, names: &[String]| -> Result<Option<PassFilter>, Failure> {
        if let Some(unknown) = names.iter().find(|name| PASSES.iter().all(|pass| pass.name != *name)) {
            return Err(Failure::new(
                unknown.parse::<Pipeline>().err().unwrap_or(format!("'{unknown}' is not one pass")),
            ));
        }
        let names = names.to_vec();
        Ok((all || !names.is_empty())
            .then(|| Box::new(move |pass: &str| all || names.iter().any(|it| it == pass)) as _))
    };
    let by_pattern = |pattern: &Option<Regex>| -> Option<PassFilter> {
        let matching: Vec<&str> =
            PASSES.iter().map(|pass| pass.name).filter(|name| pattern.iter().any(|it| it.is_match(name))).collect();
        (!matching.is_empty()).then(|| Box::new(move |pass: &str| matching.contains(&pass)) as _)
    };
    Ok(Settings {
        verify_each: arguments.verify_each || arguments.verify_dom_info == Some(true),
        loopify_each: arguments.loopify_each,
        print_before: by_name(arguments.print_before_all, &arguments.print_before)?,
        print_after: by_name(arguments.print_after_all, &arguments.print_after)?,
        print_changed: arguments.print_changed.is_some(),
        printed_functions: arguments.filter_print_funcs.clone(),
        time_passes: arguments.time_passes,
        bisect_limit: arguments.opt_bisect_limit.map(|limit| limit.try_into().unwrap_or(usize::MAX)),
        report_hints: arguments.report_hints,
        passes: PassSettings {
            statistics: arguments.stats,
            printed_remarks: [
                &arguments.pass_remarks,
                &arguments.pass_remarks_missed,
                &arguments.pass_remarks_analysis,
            ]
            .map(by_pattern),
            record_remarks: arguments.pass_remarks_output.is_some(),
            unroll_count: arguments.unroll_count,
            allow_unroll_and_jam: arguments.allow_unroll_and_jam,
            unroll_and_jam_count: arguments.unroll_and_jam_count,
            explain_nests: arguments.explain,
            ..PassSettings::default()
        },
        discard_output: arguments.disable_output,
    })
}

fn deliver_report(arguments: &OptArguments, report: &Report) -> Result<(), Failure> {
    let mut stderr = io::stderr().lock();
    stderr.write_all(report.log.as_bytes())?;
    if arguments.stats {
        stderr.write_all(tables::statistics(report).as_bytes())?;
    }
    let mut taken = std::collections::HashSet::new();
    for (number, (function, extension, contents)) in report.files.iter().enumerate() {
        // A function's name may hold anything, a path included.
        let tame = |c: char| if c.is_ascii_alphanumeric() || "_-$.".contains(c) { c } else { '_' };
        let mut stem: String = function.chars().map(tame).take(MAX_FILE_STEM).collect();
        while !taken.insert(stem.clone()) {
            stem += &format!(".{number}");
        }
        let file = format!(".{stem}.{extension}");
        writeln!(stderr, "Writing '{file}'...")?;
        write_whole(Path::new(&file), |out| out.write_all(contents.as_bytes()))?;
    }
    if let Some(path) = &arguments.pass_remarks_output {
        let mut yaml = String::new();
        report.remarks.iter().try_for_each(|remark| remark.write_yaml(&mut yaml)).map_err(Failure::new)?;
        write_whole(path, |out| out.write_all(yaml.as_bytes()))?;
    }
    Ok(())
}
