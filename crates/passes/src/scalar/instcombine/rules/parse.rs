//! Reading the rules. They are part of the program, so a mistake in one is a panic, which any test finds.

use backedge_ir::{BinaryOp, CastOp, Flags, IntPredicate, Intrinsic};

use super::pattern::{INTRINSICS, Kind, Literal, MAX_NAMES, MAX_TYPES, Node, Operator, Query, Rule};

pub fn all_rules() -> impl Iterator<Item = Rule> {
    let lines = include_str!("integers.rules").lines().filter(|line| line.starts_with('('));
    lines.flat_map(alternatives).flat_map(|text| commuted(parse(&text)))
}

/// One text for each place in the braces, which all have as many words.
fn alternatives(line: &str) -> Vec<String> {
    let pieces: Vec<&str> = line.split(['{', '}']).collect();
    let count = pieces.get(1).map_or(1, |choices| choices.split(' ').count());
    let text = |choice| {
        let pick = |(index, &piece): (usize, &&'_ str)| {
            if index % 2 == 0 {
                piece.to_owned()
            } else {
                piece.split(' ').nth(choice).expect("as many words").to_owned()
            }
        };
        pieces.iter().enumerate().map(pick).collect()
    };
    (0..count).map(text).collect()
}

/// The rule for each order of the operands that commute. A constant is always on the right.
fn commuted(rule: Rule) -> impl Iterator<Item = Rule> {
    fn orders(node: &Node) -> Vec<Node> {
        let mut all = vec![node.clone()];
        for (position, operand) in node.operands.iter().enumerate().filter(|(_, it)| !it.operands.is_empty()) {
            let (others, earlier) = (orders(operand), all.len());
            for (model, other) in (0..earlier).flat_map(|model| others[1..].iter().map(move |other| (model, other))) {
                all.push_mut(all[model].clone()).operands[position] = other.clone();
            }
        }
        let swapped = match node.kind {
            _ if node.operands.len() != 2 || node.operands.iter().any(Node::is_constant) => return all,
            Kind::Operation(Operator::Binary(op)) if op.is_commutative() => node.kind,
            Kind::Operation(Operator::Intrinsic(it)) if it.is_commutative() => node.kind,
            Kind::Operation(Operator::Compare(predicate)) => Kind::Operation(Operator::Compare(predicate.swapped())),
            _ => return all,
        };
        for model in 0..all.len() {
            all.push_mut(Node { kind: swapped, ..all[model].clone() }).operands.reverse();
        }
        all
    }
    orders(&rule.before).into_iter().map(move |before| {
        let shapes = std::array::from_fn(|position| before.operands.get(position).map_or(u64::MAX, Node::shapes));
        Rule { before, shapes, ..rule.clone() }
    })
}

struct Parser<'t> {
    words: std::iter::Peekable<std::str::SplitWhitespace<'t>>,
    /// Each name, with its type.
    names: Vec<(&'t str, usize)>,
    /// For each type, one that it has been found to equal, or itself. The first is `i1`.
    types: Vec<usize>,
}

pub fn parse(text: &str) -> Rule {
    let spaced = text.replace('(', " ( ").replace(')', " ) ");
    let mut parser = Parser { words: spaced.split_whitespace().peekable(), names: Vec::new(), types: vec![0] };
    let mut before = parser.node();
    let names = parser.names.len();
    assert_eq!(parser.words.next(), Some("=>"), "{text}");
    let (mut after, mut conditions) = (parser.node(), Vec::new());
    parser.unify(before.ty, after.ty);
    while parser.words.next_if_eq(&"if").is_some() || parser.words.peek().is_some() {
        let condition = conditions.push_mut(parser.node());
        parser.unify(condition.ty, 0);
    }
    let mut distinct = vec![0];
    parser.renumber(&mut before, &mut distinct);
    let matched = distinct.len();
    conditions.iter_mut().chain([&mut after]).for_each(|node| parser.renumber(node, &mut distinct));
    assert!(parser.names.len() == names && names <= MAX_NAMES, "a name is not matched: {text}");
    assert!(distinct.len() == matched && matched <= MAX_TYPES, "a type is not matched: {text}");

    let nodes: Vec<&Node> = conditions.iter().chain([&before, &after]).flat_map(Node::all).collect();
    let is_added = |node: &&Node| matches!(node.kind, Kind::Operation(_)) && !node.is_constant();
    let (integer_types, added) = (integer_types(&nodes), after.all().into_iter().filter(is_added).count());
    Rule {
        #[cfg(test)]
        text: text.into(),
        before,
        after,
        conditions,
        integer_types,
        added,
        shapes: [0; 3],
    }
}

/// What is only selected may have any type, and what is only compared may be a pointer. Equal pointers need not reach the
/// same object, so a type that is both must be an integer.
fn integer_types(nodes: &[&Node]) -> u8 {
    let (mut integers, mut selected, mut compared) = (1, 0, 0);
    for node in nodes {
        let of_operands = node.operands.iter().fold(0, |all, it| all | 1 << it.ty);
        match node.kind {
            Kind::Variable(_) | Kind::Query(Query::Defined) => {}
            Kind::Operation(Operator::Select) => selected |= 1 << node.ty,
            Kind::Operation(Operator::Compare(_)) => compared |= of_operands,
            _ => integers |= 1 << node.ty | of_operands,
        }
    }
    integers | (selected & compared)
}

impl<'t> Parser<'t> {
    fn new_type(&mut self) -> usize {
        *self.types.push_mut(self.types.len())
    }

    fn find(&self, ty: usize) -> usize {
        if self.types[ty] == ty { ty } else { self.find(self.types[ty]) }
    }

    fn unify(&mut self, a: usize, b: usize) -> usize {
        let (a, b) = (self.find(a), self.find(b));
        self.types[a.max(b)] = a.min(b);
        a.min(b)
    }

    fn renumber(&self, node: &mut Node, distinct: &mut Vec<usize>) {
        let ty = self.find(node.ty);
        node.ty = distinct.iter().take_while(|&&other| other != ty).count();
        distinct.extend((node.ty == distinct.len()).then_some(ty));
        node.operands.iter_mut().for_each(|operand| self.renumber(operand, distinct));
    }

    fn node(&mut self) -> Node {
        match self.words.next().expect("an operand") {
            "(" => self.operation(),
            word => self.leaf(word),
        }
    }

    fn leaf(&mut self, word: &'t str) -> Node {
        let (literal, ty) = match word {
            "true" | "false" => (Literal::Number((word == "true").into()), 0),
            "W" => (Literal::Width, self.new_type()),
            "MIN" => (Literal::SignedMin, self.new_type()),
            "MAX" => (Literal::SignedMax, self.new_type()),
            _ if let Ok(number) = word.parse() => (Literal::Number(number), self.new_type()),
            _ => {
                let name = self.names.iter().take_while(|it| it.0 != word).count();
                if name == self.names.len() {
                    let ty = self.new_type();
                    self.names.push((word, ty));
                }
                let kind =
                    if word.starts_with(char::is_uppercase) { Kind::Constant(name) } else { Kind::Variable(name) };
                return Node {
                    kind,
                    ty: self.names[name].1,
                    flags: Flags::empty(),
                    has_one_use: false,
                    operands: Vec::new(),
                };
            }
        };
        Node { kind: Kind::Literal(literal), ty, flags: Flags::empty(), has_one_use: false, operands: Vec::new() }
    }

    fn operation(&mut self) -> Node {
        let word = self.words.next().expect("an operator");
        let mut parts = word.trim_end_matches('!').split(':');
        let (mut name, mut operands) = (parts.next().expect("a name"), Vec::new());
        let flags = parts.map(|flag| Flags::from_name(&flag.to_uppercase()).expect("a flag")).collect();
        while self.words.next_if_eq(&")").is_none() {
            operands.push(self.node());
        }
        match name {
            "not" => (name, ()) = ("xor", operands.push(self.leaf("-1"))),
            "neg" => (name, ()) = ("sub", operands.insert(0, self.leaf("0"))),
            _ => {}
        }
        let kind = kind_named(name);
        assert!(
            !matches!(kind, Kind::Operation(operator) if operator.arity() != operands.len()),
            "the operands of {name}"
        );
        let same = &operands[usize::from(kind == Kind::Operation(Operator::Select))..];
        let common = same.iter().fold(same[0].ty, |common, operand| self.unify(common, operand.ty));
        let ty = match kind {
            Kind::Operation(Operator::Compare(_)) | Kind::Query(_) => 0,
            Kind::Operation(Operator::Cast(_)) => self.new_type(),
            Kind::Operation(Operator::Select) => {
                self.unify(operands[0].ty, 0);
                common
            }
            _ => common,
        };
        Node { kind, ty, flags, has_one_use: word.ends_with('!'), operands }
    }
}

fn kind_named(name: &str) -> Kind {
    let bytes = name.as_bytes();
    Kind::Operation(match name {
        "defined" => return Kind::Query(Query::Defined),
        "nonneg" => return Kind::Query(Query::NonNegative),
        "clear" => return Kind::Query(Query::Clear),
        "select" => Operator::Select,
        _ if let Some(op) = BinaryOp::from_name(bytes) => Operator::Binary(op),
        _ if let Some(predicate) = IntPredicate::from_name(bytes) => Operator::Compare(predicate),
        _ if let Some(op) = CastOp::from_name(bytes) => Operator::Cast(op),
        _ => {
            Operator::Intrinsic(Intrinsic::from_name(bytes).filter(|it| INTRINSICS.contains(it)).expect("an operator"))
        }
    })
}
