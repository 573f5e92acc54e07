//! Fused and simplified quick steps, each beside the same operations on vectors of one lane, which have no quick form.

use backedge_interp::{Ending, Limits, Program, run};
use backedge_text::read_module;

const PREDICATES: [&str; 10] = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];

fn edge_values(width: u32) -> [i64; 8] {
    let least = i64::MIN >> (64 - width);
    [0, 1, 5, -1, -5, least, least + 1, !least]
}

/// What `main` returns, or `None` if it is undefined. `; ` parts the lines.
fn result(body: &str) -> Option<i32> {
    let text =
        format!("@bytes = global [8 x i8] c\"\\01\\02\\03\\04\\F5\\F6\\F7\\F8\"; define i32 @main() {{; {body}; }}");
    let module = read_module(text.replace("; ", "\n").into()).unwrap();
    let (program, limits) = (Program::new(&module, &[]).unwrap(), Limits { steps: 1000, memory: 1 << 20 });
    match run(&program, &[], limits, 0, &mut std::io::empty(), &mut |_, _| Ok(())).unwrap().unwrap() {
        Ending::Exited(status) => Some(status),
        Ending::Undefined(_) => None,
        other => panic!("{body}: {other:?}"),
    }
}

/// The body with each `<T>` a scalar, and then a vector of one lane. Returns what both do.
#[track_caller]
fn agreed(body: &str) -> Option<i32> {
    let lane = |part: &str| part.split_once('>').map_or(part.into(), |(ty, rest)| format!("<1 x {ty}>{rest}"));
    let vector = body.split('<').map(lane).collect::<String>().replace('{', "splat (").replace('}', ")");
    let untyped = |part: &str| match part.split_once('}') {
        Some((constant, rest)) => format!("{}{rest}", constant.split_once(' ').unwrap().1),
        None => part.into(),
    };
    // A cast between a step and its reader would keep them from being fused.
    let scalar = body.split('{').map(untyped).collect::<String>().replace(['<', '>'], "");
    let scalar = match scalar.split_once("%t = bitcast i1 %c to i1; ") {
        Some((before, after)) => before.to_owned() + &after.replace("%t", "%c"),
        None => scalar,
    };
    assert_eq!(result(&scalar), result(&vector), "{scalar}");
    result(&scalar)
}

fn pairs() -> impl Iterator<Item = (u32, i64, i64)> {
    let of = |width| edge_values(width).into_iter().flat_map(move |a| edge_values(width).map(|b| (width, a, b)));
    [8, 64].into_iter().flat_map(of)
}

#[test]
fn comparisons_with_constants_and_branches() {
    let endings =
        ["br i1 %t, label %yes, label %no; yes:; ret i32 1; no:; ret i32 0", "%r = zext i1 %t to i32; ret i32 %r"];
    for ((width, a, b), predicate) in pairs().flat_map(|pair| PREDICATES.map(|predicate| (pair, predicate))) {
        let constant = format!("{{i{width} {b}}}");
        for (operand, ending) in [(&*constant, endings[0]), (&constant, endings[1]), ("%b", endings[0])] {
            let truth = agreed(&format!(
                "%a = freeze <i{width}> {{i{width} {a}}}; %b = freeze <i{width}> {constant}; \
                 %c = icmp {predicate} <i{width}> %a, {operand}; %t = bitcast <i1> %c to i1; {ending}"
            ));
            assert!(truth.is_some());
        }
    }
}

#[test]
fn adding_a_constant_breaks_the_same_flags() {
    for ((width, a, b), flags) in pairs().flat_map(|pair| ["", "nsw", "nuw", "nuw nsw"].map(|flags| (pair, flags))) {
        let sum = agreed(&format!(
            "%s = add {flags} <i{width}> {{i{width} {a}}}, {{i{width} {b}}}; %w = bitcast <i{width}> %s to i{width}; \
             %m = urem i{width} %w, 101; %x = zext i{width} %m to i128; %r = trunc i128 %x to i32; ret i32 %r"
        ));
        assert!(sum.is_some() || !flags.is_empty());
    }
}

#[test]
fn an_index_is_widened_inside_its_load() {
    let load = |cast: &str, flags: &str, index: i32| {
        result(&format!(
            "%middle = getelementptr i8, ptr @bytes, i64 4; %first = load i8, ptr %middle; %i = {cast} i8 {index} to i64; \
             %p = getelementptr {flags} i8, ptr %middle, i64 %i; %v = load i8, ptr %p; %r = zext i8 %v to i32; ret i32 %r"
        ))
    };
    for cast in ["sext", "zext", "zext nneg"] {
        assert_eq!([1, 4].map(|index| load(cast, "inbounds", index)), [Some(0xf6), None], "{cast}");
        assert_eq!(load(cast, "", -1), (cast == "sext").then_some(4), "{cast}");
    }
    assert_eq!(load("sext", "nuw", -1), None);
}
