//! What `default<O2>` and its kin stand for. These pipelines are our own, and not LLVM's.

pub const LEVELS: [&str; 6] = ["O0", "O1", "O2", "O3", "Os", "Oz"];

/// Makes values of what a front end keeps in memory, so that the call graph and the sizes of functions show.
const EARLY: &str = "globaldce,lower-expect,sroa,early-cse,simplifycfg,ipsccp,globalopt,globaldce";

/// Once nothing more will be inlined.
const PRUNE: &str = "always-inline,elim-avail-extern,globalopt,globaldce";

pub fn pipeline_of(level: &str) -> Option<String> {
    let nests = if level == "O3" { "loop-nest,loop(simple-loop-unswitch<nontrivial>)," } else { "" };
    let threshold = match level {
        "O0" => return Some("always-inline".into()),
        "O1" => {
            return Some(format!(
                "{EARLY},cgscc(inline,sroa,early-cse,instcombine,simplifycfg,loop-mssa(loop-rotate,licm),adce,simplifycfg,\
                function-attrs),{PRUNE}"
            ));
        }
        "O2" => "",
        "O3" => "<threshold=250>",
        "Os" => "<threshold=50>",
        "Oz" => "<threshold=5>",
        _ => return None,
    };
    // Each function is made small before its callers weigh it.
    let simplify = format!(
        "cgscc(inline{threshold},sroa,early-cse<memssa>,instcombine,simplifycfg,jump-threading,correlated-propagation,\
        inline{threshold},sroa,instcombine,simplifycfg,tailcallelim,reassociate,\
        loop-mssa(loop-rotate,licm,simple-loop-unswitch),simplifycfg,instcombine,\
        loop(loop-idiom,indvars,loop-deletion,loop-unroll-full),sroa,gvn,sccp,instcombine,jump-threading,\
        correlated-propagation,memcpyopt,dse,loop-mssa(licm),adce,simplifycfg<hoist-common-insts;sink-common-insts>,\
        instcombine,function-attrs)"
    );
    // What makes code larger waits until it can no longer stop a call from being inlined.
    let grow = format!(
        "loop(loop-rotate,loop-unroll-and-jam,loop-vectorize-outer),{nests}loop(loop-unroll,licm),early-cse<memssa>,instcombine,\
        simplifycfg<switch-range-to-icmp;switch-to-lookup>,tailcallelim"
    );
    Some(format!("{EARLY},{simplify},{PRUNE},{grow}"))
}
