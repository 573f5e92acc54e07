//! Small random edits to printed IR. The caller keeps those that leave it valid.

use fastrand::Rng;

use crate::scan;

/// Words that can stand for each other.
const KIN: [&str; 7] = [
    "eq ne slt sle sgt sge ult ule ugt uge",
    "add sub mul",
    "and or xor",
    "udiv sdiv urem srem",
    "shl lshr ashr",
    "sext zext",
    "fadd fsub fmul",
];

/// Instructions, and the flags that they can take.
pub const FLAGS: [(&str, &str); 8] = [
    ("add sub mul shl trunc", "nsw nuw"),
    ("udiv sdiv lshr ashr", "exact"),
    ("or", "disjoint"),
    ("zext", "nneg"),
    ("icmp", "samesign"),
    ("getelementptr", "inbounds nuw"),
    ("fadd fsub fmul", "reassoc ninf nnan nsz"),
    ("load store", "volatile"),
];

const NUMBERS: [i64; 12] = [0, 1, -1, 2, 3, 4, 7, 8, 127, -128, i32::MAX as i64, i32::MIN as i64];

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

pub fn is_flag(word: &str) -> bool {
    FLAGS.iter().any(|(_, flags)| lists(flags, word))
}

fn any_of<'a>(list: &'a str, random: &mut Rng) -> &'a str {
    random.choice(list.split(' ').collect::<Vec<_>>()).unwrap_or(list)
}

/// `None` if the place that it picked allows no edit.
pub fn mutated(module: &str, random: &mut Rng) -> Option<String> {
    let body = random.choice(scan::bodies(module).collect::<Vec<_>>())?;
    let mut lines: Vec<String> = body.text.lines().map(str::to_owned).collect();
    let at = random.choice((1..lines.len()).filter(|&at| lines[at].starts_with("  ")).collect::<Vec<_>>())?;
    match random.u32(..12) {
        0 => lines.swap(at, at - 1),
        1 => {
            let store = random.choice(lines.iter().filter(|line| line.starts_with("  store ")).collect::<Vec<_>>())?;
            lines.insert(at, store.clone());
        }
        2 if !lines[at].contains(" = ") => _ = lines.remove(at),
        _ => {
            let defined = lines.iter().filter_map(|line| line.trim_start().split_once(" = ")).map(|(name, _)| name);
            let parameters = lines[0].split([' ', ',', ')']).filter(|word| word.starts_with('%'));
            lines[at] = with_other_word(&lines[at], &defined.chain(parameters).collect::<Vec<_>>(), random)?;
        }
    }
    Some([&module[..body.offset], &lines.join("\n"), &module[body.offset + body.text.len()..]].concat())
}

fn with_other_word(line: &str, values: &[&str], random: &mut Rng) -> Option<String> {
    let mut words: Vec<String> = line.split(' ').map(str::to_owned).collect();
    let at = random.usize(2..words.len());
    let word = words[at].trim_end_matches([',', ')']);
    let flags = FLAGS.iter().find(|(instructions, _)| lists(instructions, word));
    let new = match (KIN.iter().find(|kin| lists(kin, word)), flags, word.parse::<i64>()) {
        (Some(kin), ..) if flags.is_none() || random.bool() => any_of(kin, random).to_owned(),
        (_, Some((_, flags)), _) => format!("{word} {}", any_of(flags, random)),
        (.., Ok(_)) if words[at - 1] == "align" => return None,
        (.., Ok(number)) if random.bool() => number.saturating_add(random.i64(-1..2)).to_string(),
        (.., Ok(_)) if random.u32(..4) > 0 => random.choice(NUMBERS)?.to_string(),
        _ if is_flag(word) => String::new(),
        (.., number) if number.is_ok() || (word.starts_with('%') && at > 2) => (*random.choice(values)?).to_owned(),
        _ => return None,
    };
    words[at] = words[at].replacen(word, &new, 1);
    Some(words.join(" "))
}
