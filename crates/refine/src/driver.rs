//! A witness as code: a `main` that sets up its input, makes its call, and prints what differs.

use std::fmt::Write;

use backedge_interp::Program;
use backedge_interp::embedding::{Contents, Fate, Kind, Leaf, Scalar};
use backedge_ir::{Module, Type, TypeData};
use backedge_text::describe_type;

use crate::input::{Answer, Datum, Input, Object, describe_leaf};
use crate::subject::Witness;
use crate::view::Name;

/// An input with more cells and answers, or larger objects, is not written out.
const MAX_PARTS: usize = 1 << 12;
const MAX_OBJECT_BYTES: u64 = 1 << 20;
/// An object of no fixed size gets this many bytes past those that the source touches.
const SPARE_BYTES: u64 = 64;

/// What a module needs to become a program.
pub struct Driver {
    /// For each function that the module only declares and that the input answers: its name, and a body. The parameters
    /// have no names.
    pub bodies: Vec<(String, String)>,
    /// For each variable that it only declares: its name, and what follows the `=`.
    pub variables: Vec<(String, String)>,
    /// New globals, with `main`.
    pub text: String,
}

struct Writer<'a, 'm> {
    source: &'a Program<'m>,
    input: &'a Input,
    witness: &'a Witness,
    /// The body that is being written.
    code: String,
    values: usize,
}

fn quoted(name: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if !matches!(byte, b'"' | b'\\') => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", name.iter().map(escape).collect::<String>())
}

impl Witness {
    /// `None` if the input cannot be written as code. It is for the caller to see that the program shows the fault.
    pub fn driver(&self, source: &Program) -> Option<Driver> {
        let input = &self.case.input;
        let parts = input.objects.iter().map(|it| it.cells.len()).sum::<usize>() + input.answers.len();
        if parts > MAX_PARTS || input.vscale.is_some() || source.global_named(b"main").is_some() {
            return None;
        }
        Writer { source, input, witness: self, code: String::new(), values: 0 }.driver()
    }
}

impl Writer<'_, '_> {
    fn driver(mut self) -> Option<Driver> {
        let (module, mut text, mut variables) = (self.source.module(), String::new(), Vec::new());
        for (index, object) in self.input.objects.iter().enumerate() {
            let Some(name) = &object.global else {
                text += &self.object(index, object)?;
                continue;
            };
            let ty = describe_type(module, module.global(self.source.global_named(name)?).value_type);
            variables.push((String::from_utf8_lossy(name).into(), format!("global {ty} zeroinitializer, align 16")));
        }
        let mut bodies: Vec<(String, String)> = Vec::new();
        for name in self.input.answers.iter().map(|answer| &answer.callee) {
            let shown = String::from_utf8_lossy(name).into_owned();
            if bodies.iter().all(|(known, _)| *known != shown) {
                _ = writeln!(text, "@calls.{} = internal global i32 0", bodies.len());
                bodies.push((shown, self.stub(name, bodies.len())?));
            }
        }
        text += "@shown = private constant [6 x i8] c\"%lld\\0A\\00\"\n";
        for (name, declaration) in [("printf", "i32 @printf(ptr, ...)"), ("exit", "void @exit(i32)")] {
            if self.source.global_named(name.as_bytes()).is_none() {
                _ = writeln!(text, "declare {declaration}");
            }
        }
        _ = write!(text, "define i32 @main() {}", self.main()?);
        Some(Driver { bodies, variables, text })
    }

    fn object(&self, index: usize, object: &Object) -> Option<String> {
        let touched = self.witness.case.model.footprint.touched.get(index).cloned().flatten();
        let cells = object.cells.iter().map(|cell| (cell.offset + cell.leaf.bytes()) as u64);
        let differing = self.watched().filter(|(it, _)| *it == self.name_of(index)).map(|(_, at)| at as u64);
        let end = cells.chain(touched.map(|it| it.end)).chain(differing).fold(object.start, u64::max);
        let size = Some(object.size.min(end + SPARE_BYTES)).filter(|&size| size <= MAX_OBJECT_BYTES)?;
        let mut contents = Contents::sparse(size as usize);
        contents.set_noise(self.input.noise(index));
        // Numbers are there from the start, as a load may be invariant.
        for cell in object.cells.iter().filter(|cell| cell.offset + cell.leaf.bytes() <= size as usize) {
            if let Datum::Bits(bits) = cell.datum {
                contents.write(
                    cell.offset,
                    cell.leaf,
                    &Scalar::new(bits),
                    self.source.module().data_layout().big_endian,
                );
            }
        }
        let bytes: Vec<u8> = (0..size as usize).map(|at| contents.byte(at).bits as u8).collect();
        let first =
            if bytes.iter().all(|&it| it == 0) { "zeroinitializer".into() } else { format!("c{}", quoted(&bytes)) };
        Some(format!("{} = global [{size} x i8] {first}, align {}\n", self.name_of(index), Object::ALIGNMENT))
    }

    fn name_of(&self, object: usize) -> String {
        self.input.objects[object]
            .global
            .as_deref()
            .map_or(format!("@object{}", object + 1), |it| format!("@{}", quoted(it)))
    }

    /// The object and the offset of the byte that differs.
    fn watched(&self) -> Option<(String, usize)> {
        self.witness.cell.as_ref().map(|(name, offset)| match name {
            Name::Input(index) => (self.name_of(*index), *offset),
            Name::Global(name) => (format!("@{}", quoted(name)), *offset),
        })
    }

    fn line(&mut self, instruction: std::fmt::Arguments) {
        _ = writeln!(self.code, "  {instruction}");
    }

    /// Adds an instruction, and returns its name.
    fn value(&mut self, instruction: std::fmt::Arguments) -> String {
        self.values += 1;
        let name = format!("%v{}", self.values);
        self.line(format_args!("{name} = {instruction}"));
        name
    }

    fn place(&self, object: usize, offset: u64) -> String {
        format!("getelementptr (i8, ptr {}, i64 {})", self.name_of(object), offset as i64)
    }

    fn constant(&self, leaf: Leaf, datum: Datum) -> String {
        let number = |pointer: String| format!("i64 ptrtoint (ptr {pointer} to i64)");
        match (datum, leaf.kind) {
            (Datum::Poison, _) => "poison".into(),
            (Datum::Bits(bits), Kind::Int) => bits.to_string(),
            (Datum::Bits(bits), Kind::Float(kind)) => format!("bitcast (i{} {bits} to {})", leaf.width, kind.name()),
            (Datum::Bits(_), Kind::Pointer) => "null".into(),
            (Datum::Pointer { object, offset }, _) => self.place(object, offset),
            (Datum::Stray { object, offset, owner }, _) => {
                let (there, owner) = (number(self.place(object, offset)), self.name_of(owner));
                format!("getelementptr (i8, ptr {owner}, i64 sub ({there}, {}))", number(owner.clone()))
            }
            (Datum::Argument(position), _) => format!("%{position}"),
        }
    }

    /// A constant with its type, made of the next scalars. Recursion is bounded by the reader's limit on types.
    fn typed(&self, ty: Type, data: &mut std::slice::Iter<(Leaf, Datum)>) -> Option<String> {
        let module = self.source.module();
        let (open, close) = match module.structure(ty) {
            TypeData::Vector { .. } => ("<", ">"),
            TypeData::Array { .. } => ("[", "]"),
            TypeData::Struct { .. } => ("{", "}"),
            _ => {
                return data
                    .next()
                    .map(|&(leaf, it)| format!("{} {}", describe_type(module, ty), self.constant(leaf, it)));
            }
        };
        let members = (0..module.member_count(ty)?).map(|index| self.typed(module.member_type(ty, index)?, data));
        Some(format!("{} {open}{}{close}", describe_type(module, ty), members.collect::<Option<Vec<_>>>()?.join(", ")))
    }

    fn store(&mut self, leaf: Leaf, datum: Datum, place: &str) {
        let value = self.constant(leaf, datum);
        self.line(format_args!("store {} {value}, ptr {place}, align 1", describe_leaf(leaf)));
    }

    /// Prints each number in a value. Addresses differ from run to run, so of a pointer only whether it is null.
    fn print(&mut self, module: &Module, ty: Type, value: &str) -> Option<()> {
        let text = describe_type(module, ty);
        let (mut number, mut width) = (value.to_owned(), module.size_in_bits(ty).unwrap_or(0));
        match module.structure(ty) {
            TypeData::Int(_) => {}
            TypeData::Float(_) => number = self.value(format_args!("bitcast {text} {value} to i{width}")),
            TypeData::Pointer(_) => (number, width) = (self.value(format_args!("icmp ne {text} {value}, null")), 1),
            _ => {
                for index in 0..module.member_count(ty).unwrap_or(0) {
                    let member = match module.is_vector(ty) {
                        true => self.value(format_args!("extractelement {text} {value}, i32 {index}")),
                        false => self.value(format_args!("extractvalue {text} {value}, {index}")),
                    };
                    self.print(module, module.member_type(ty, index)?, &member)?;
                }
                return Some(());
            }
        }
        if width != 64 {
            number = self.value(format_args!("{} i{width} {number} to i64", if width < 64 { "zext" } else { "trunc" }));
        }
        self.value(format_args!("call i32 (ptr, ...) @printf(ptr @shown, i64 {number})"));
        Some(())
    }

    fn print_watched(&mut self) -> Option<()> {
        let (object, offset) = self.watched()?;
        let byte = self.value(format_args!("load i8, ptr getelementptr (i8, ptr {object}, i64 {offset})"));
        self.print(self.source.module(), Type::I8, &byte)
    }

    fn body(&mut self) -> String {
        format!("{{\n{}}}\n", std::mem::take(&mut self.code))
    }

    fn main(&mut self) -> Option<String> {
        let module = self.source.module();
        let func = &self.source.functions()[self.source.definition_named(&self.witness.subject.name)?];
        for (index, object) in self.input.objects.iter().enumerate() {
            for cell in object.cells.iter().filter(|it| object.global.is_some() || !matches!(it.datum, Datum::Bits(_)))
            {
                self.store(cell.leaf, cell.datum, &self.place(index, cell.offset as u64));
            }
        }
        let (mut data, result) = (self.input.arguments.iter(), func.signature().result);
        let arguments = func.signature().parameters.iter().map(|&ty| self.typed(ty, &mut data));
        let arguments = arguments.collect::<Option<Vec<_>>>()?.join(", ");
        let convention = func.header().calling_convention.map(|it| format!("{} ", module.text(it))).unwrap_or_default();
        let (ty, name) = (describe_type(module, module.global(func.id).value_type), quoted(&self.witness.subject.name));
        let call = format!("call {convention}{ty} @{name}({arguments})");
        let value = if result == Type::VOID { None } else { Some(self.value(format_args!("{call}"))) };
        if value.is_none() {
            self.line(format_args!("{call}"));
        }
        if let (None, Some(value)) = (self.print_watched(), value) {
            self.print(module, result, &value)?;
        }
        self.line(format_args!("ret i32 0"));
        Some(self.body())
    }

    /// One with effects prints its arguments, and gives its answers in turn. Any other goes by its arguments.
    fn stub(&mut self, name: &[u8], number: usize) -> Option<String> {
        let module = self.source.module();
        let callee = module.global(self.source.global_named(name)?);
        let signature = module.signature(callee.value_type);
        let answers: Vec<&Answer> = self.input.answers.iter().filter(|it| it.callee == name).collect();
        let mut turn = None;
        self.code += "entry:\n";
        if answers[0].key.is_none() {
            self.print(module, Type::I64, &number.to_string())?;
            for (position, &ty) in signature.parameters.iter().enumerate() {
                self.print(module, ty, &format!("%{position}"))?;
            }
            self.print_watched();
            let count = turn.insert(self.value(format_args!("load i32, ptr @calls.{number}"))).clone();
            let next = self.value(format_args!("add i32 {count}, 1"));
            self.line(format_args!("store i32 {next}, ptr @calls.{number}"));
        }
        for (index, answer) in answers.iter().enumerate() {
            if index + 1 < answers.len() {
                let is_it = match (&turn, &answer.key) {
                    (Some(turn), _) => self.value(format_args!("icmp eq i32 {turn}, {index}")),
                    (None, key) => self.has_arguments(&signature.parameters, key.as_deref()?),
                };
                self.line(format_args!("br i1 {is_it}, label %answer{index}, label %other{index}\nanswer{index}:"));
            }
            self.answer(answer, signature.result)?;
            if index + 1 < answers.len() {
                _ = writeln!(self.code, "other{index}:");
            }
        }
        Some(self.body())
    }

    fn has_arguments(&mut self, types: &[Type], key: &[u128]) -> String {
        let mut all = "true".to_owned();
        for (position, (&ty, bits)) in types.iter().zip(key).enumerate() {
            if let Some(width) = self.source.module().int_width(ty) {
                let is_same = self.value(format_args!("icmp eq i{width} %{position}, {bits}"));
                all = self.value(format_args!("and i1 {all}, {is_same}"));
            }
        }
        all
    }

    fn answer(&mut self, answer: &Answer, result: Type) -> Option<()> {
        for (position, bytes) in &answer.writes {
            self.line(format_args!("store [{} x i8] c{}, ptr %{position}, align 1", bytes.len(), quoted(bytes)));
        }
        for (object, cell) in &answer.changes {
            self.store(cell.leaf, cell.datum, &self.place(*object, cell.offset as u64));
        }
        match answer.fate {
            Fate::Returns if result == Type::VOID => self.line(format_args!("ret void")),
            Fate::Returns => {
                let value = self.typed(result, &mut answer.result.iter())?;
                self.line(format_args!("ret {value}"));
            }
            Fate::NeverReturns => self.line(format_args!("call void @exit(i32 0)\n  unreachable")),
            Fate::Unwinds => return None,
        }
        Some(())
    }
}
