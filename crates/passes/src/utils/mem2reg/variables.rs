//! Keeping source variables visible when the `alloca` that held them is split or promoted.

use backedge_ir::{DebugLocation, DebugRecord, Fragment, Function, Inst, MdKind, RecordId, RecordKind, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The records that say which variables live in each `alloca`.
pub struct Variables(FxHashMap<Inst, SmallVec<[RecordId; 1]>>);

/// The variables of one `alloca`, each as a `dbg_declare` that stands nowhere.
#[derive(Default)]
pub struct Declarations(SmallVec<[DebugRecord; 1]>);

impl Variables {
    pub fn new(func: &Function) -> Self {
        let mut records: FxHashMap<Inst, SmallVec<[RecordId; 1]>> = FxHashMap::default();
        for (id, record) in func.all_records() {
            let address = match &record.assignment {
                Some(assignment) => &assignment.address,
                None if record.kind == RecordKind::Declare => &record.location,
                None => continue,
            };
            if let DebugLocation::Value(address) = *address
                && let Some(alloca) = func.resolve(address).as_inst()
            {
                records.entry(alloca).or_default().push(id);
            }
        }
        Self(records)
    }

    /// Removes the records of an `alloca` that is about to go.
    pub fn take(&mut self, func: &mut Function, alloca: Inst) -> Declarations {
        let mut declarations = Declarations::default();
        for id in self.0.remove(&alloca).unwrap_or_default() {
            let Some(record) = func.record(id).cloned() else { continue };
            // Of the records that track assignments, the one that is tied to the `alloca` itself names the variable.
            let names_variable = record.assignment.as_ref().is_none_or(|assignment| {
                func.attached(alloca, MdKind::AssignId) == Some(assignment.id)
                    && func.module.md_operands(assignment.address_expression).is_empty()
            });
            if names_variable {
                let location = DebugLocation::Value(alloca.into());
                declarations.0.push(DebugRecord { kind: RecordKind::Declare, location, assignment: None, ..record });
            }
            func.set_record(id, None);
        }
        declarations
    }

    /// Declares that `part`, a new `alloca`, holds `size` bytes of the old one from `offset` on.
    pub fn declare_part(&mut self, func: &mut Function, whole: &Declarations, part: Inst, offset: u64, size: u64) {
        let at = func.next(part).expect("a block has a terminator");
        for declaration in &whole.0 {
            if let Some(expression) = narrowed(func, declaration, Fragment { offset: 8 * offset, size: 8 * size }) {
                let record =
                    DebugRecord { location: DebugLocation::Value(part.into()), expression, ..declaration.clone() };
                self.0.entry(part).or_default().push(func.insert_record_first(at, record));
            }
        }
    }
}

impl Declarations {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Has `insert` add a record that each variable now has this value.
    #[inline]
    pub fn describe(&self, func: &mut Function, value: Value, insert: impl Fn(&mut Function, DebugRecord) -> RecordId) {
        let module = func.module;
        for declaration in &self.0 {
            let (operations, _) = module.expression_parts(declaration.expression);
            // The slot holds the variable itself or, with a dereference first, its address.
            if operations.first().is_none_or(|&first| first == module.dwarf_op("DW_OP_deref")) {
                let location = DebugLocation::Value(value);
                insert(func, DebugRecord { kind: RecordKind::Value, location, ..declaration.clone() });
            }
        }
    }
}

/// The expression for those bits of a declared slot, unless they hold nothing of the variable.
fn narrowed(func: &Function, declaration: &DebugRecord, part: Fragment) -> Option<backedge_ir::Md> {
    let module = func.module;
    let (operations, fragment) = module.expression_parts(declaration.expression);
    let whole = fragment.or_else(|| Some(Fragment { offset: 0, size: module.variable_bits(declaration.variable)? }));
    let Some(whole) = whole.filter(|_| operations.is_empty()) else {
        return (part.offset == 0 && !operations.is_empty()).then_some(declaration.expression);
    };
    let size = part.size.min(whole.size.checked_sub(part.offset)?);
    match size {
        0 => None,
        _ if size == whole.size => Some(declaration.expression),
        _ => Some(module.expression(&[], Some(Fragment { offset: whole.offset + part.offset, size }))),
    }
}
