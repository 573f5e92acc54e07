//! Giving each phi one entry for each edge, after control flow has been changed at random.

/// The name of the block that this line opens.
pub fn label(line: &str) -> Option<&str> {
    line.split_whitespace().next()?.strip_suffix(':')
}

/// Leaves alone a function whose first block has no label.
pub fn mend(body: &mut [String]) {
    let Some(mut block) = body.first().and_then(|line| label(line)) else { return };
    let mut edges: Vec<(String, String)> = Vec::new();
    for line in body.iter() {
        block = label(line).unwrap_or(block);
        let targets = line.split("label %").skip(1).filter_map(|rest| rest.split([',', ' ', ']']).next());
        edges.extend(targets.map(|target| (block.to_owned(), target.to_owned())));
    }
    let mut block = String::new();
    for line in body {
        if let Some(name) = label(line) {
            block = name.to_owned();
        } else if let Some((head, entries)) = line.split_once("[ ").filter(|(head, _)| head.contains("= phi ")) {
            let entry = |from: &str| {
                let value = entries.split("[ ").find_map(|entry| entry.split_once(&format!(", %{from} ]")));
                format!("[ {}, %{from} ]", value.map_or("zeroinitializer", |(value, _)| value))
            };
            let entries: Vec<_> = edges.iter().filter(|(_, to)| *to == block).map(|(from, _)| entry(from)).collect();
            *line = format!("{head}{}", entries.join(", "));
        }
    }
}
