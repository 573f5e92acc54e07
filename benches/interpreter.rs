//! `backedge run` against native code, on zlib as the front end emits it and after `-O2`. It needs LLVM 22.
//!
//! `cargo bench --bench interpreter -- OTHER` also times another build of backedge.

mod support;

use support::programs::{MAINS, ZLIB, enter_workshop};
use support::{BACKEDGE, command, race, run};

fn main() {
    let other =
        std::env::args().skip(1).find(|word| !word.starts_with('-')).map(|it| std::fs::canonicalize(it).unwrap());
    enter_workshop();
    ZLIB.link("front-end", "-DSIZE=400000", Some(format!("{MAINS}/zlib.c").into()));
    run(&mut command("opt-22 -O2 -S front-end.ll -o optimized.ll"));
    for name in ["front-end", "optimized"] {
        run(&mut command(&format!("clang-22 -O2 -w -Xclang -disable-llvm-passes {name}.ll -o {name}")));
        // zlib branches on bytes that it has not written, knowingly.
        let interpret = |program: &std::path::Path| {
            let mut command = std::process::Command::new(program);
            command.args(["run", "--ignore=undef", &format!("{name}.ll")]);
            command
        };
        let [native, ours] =
            race([command(&format!("./{name}")), interpret(BACKEDGE.as_ref())]).map(|it| it.processor_seconds);
        println!("{name:10} native {native:.3} s, interpreted {ours:.2} s: {:.0} times as long", ours / native);
        if let Some(other) = &other {
            let theirs = run(&mut interpret(other)).processor_seconds;
            println!("{:10} the other build takes {theirs:.2} s: {:.1} times as long as this one", "", theirs / ours);
        }
    }
}
