//! Markers, which keep a loop known and whole while LLVM simplifies.
//!
//! ```text
//! preheader:  %first = call @backedge.enter()
//! header:     %token = phi [%first, %preheader], [%next, %latch]
//!             %next = call @backedge.iterate(NUMBER, %token) convergent, !backedge.hints !PROPERTIES
//! ```
//!
//! The token goes round this loop and no other, so a call whose token is not such a phi has lost its loop, wherever
//! inlining has put it. LLVM neither copies a convergent call nor splits its loop into a nest, and the call in the
//! preheader keeps the header apart from that of a loop around it. Neither touches the program's memory, or costs
//! anything in the inliner's eyes.

use backedge_ir::{
    AttachmentKind, Block, CallSiteData, Flags, Function, Identifier, Inst, Md, MdOperand, Module, Op, Type, Value,
};

/// To be added to the text of the module.
pub const DECLARATIONS: &str = r#"
declare i32 @backedge.enter() nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite) "call-inline-cost"="0"
declare i32 @backedge.iterate(i32, i32) convergent nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite) "call-inline-cost"="0"
"#;

const ENTER: &[u8] = b"backedge.enter";
const ITERATE: &[u8] = b"backedge.iterate";

fn carrier(module: &Module) -> AttachmentKind {
    AttachmentKind::Unknown(module.symbol(b"backedge.hints"))
}

/// Marks the loop with this header. The marker carries the properties, and the place where the loop starts.
pub fn insert(func: &mut Function, header: Block, number: usize, properties: &[Md], start: Option<Md>) {
    let module = func.module;
    let Some(at) = func.first_insertion_point(header) else { return };
    let number = module.const_signed(Type::I32, number as i128);
    let token = func.insert_uniform_phi(header, number);
    let next = call(func, at, ITERATE, &[number, token.into()]);
    func.set_location(next, start);
    func.attach(next, carrier(module), Some(module.tuple(properties.iter().copied().map(MdOperand::Node))));
    let mut edges = func.in_edges(header).to_vec();
    edges.sort_unstable();
    for same_source in edges.chunk_by(|a, b| a.from == b.from) {
        let end = func.terminator(same_source[0].from);
        let value = if func.closes_loop(same_source[0]) { next } else { call(func, end, ENTER, &[]) };
        same_source.iter().for_each(|&edge| func.fill_phi(token, func.phi_slot(edge), value.into()));
    }
}

fn call(func: &mut Function, at: Inst, name: &[u8], arguments: &[Value]) -> Inst {
    let module = func.module;
    let callee = module.global_id(Identifier::Name(module.symbol(name)));
    let site = module.intern_call_site(&CallSiteData::plain(module.global(callee).value_type, arguments.len()));
    let operands = [arguments, &[module.global_address(callee)]].concat();
    func.insert(at, Op::Call(site), Flags::empty(), Type::I32, &operands)
}

pub struct Marker {
    pub number: usize,
    pub fate: Fate,
}

pub enum Fate {
    Alive {
        header: Block,
        properties: Vec<Md>,
        start: Option<Md>,
    },
    /// The loop no longer repeats.
    Gone,
    /// It repeats, but as something that is not that loop.
    Lost,
}

/// Removes all markers of the function, and says what has become of their loops.
pub fn take_all(func: &mut Function) -> Vec<Marker> {
    let named = |name| move |func: &Function, inst| func.call(inst).is_some_and(|call| call.name() == name);
    let (enters, iterates) = (named(ENTER), named(ITERATE));
    let calls: Vec<Inst> = func.all_insts().filter(|&inst| enters(func, inst) || iterates(func, inst)).collect();
    let read = |&call: &Inst| {
        let number = func.module.int(func.operand(call, 0)).filter(|_| iterates(func, call))?;
        Some(Marker { number: number.unsigned() as usize, fate: fate(func, call) })
    };
    let markers = calls.iter().filter_map(read).collect();
    let tokens: Vec<Value> = calls.iter().flat_map(|&call| func.operands(call)).collect();
    calls.iter().for_each(|&call| func.replace(call, func.module.poison(Type::I32)));
    tokens.into_iter().for_each(|token| func.remove_if_dead(func.resolve(token)));
    markers
}

fn fate(func: &Function, call: Inst) -> Fate {
    let Some((token, Op::Phi)) = func.definition(func.operand(call, 1)) else { return Fate::Gone };
    let (loops, header, module) = (func.loops(), func.block_of(token), func.module);
    let goes_round = |id| loops.back_edges(func, id).all(|edge| func.phi_value(token, edge) == call);
    match func.attached(call, carrier(module)).filter(|_| loops.headed_by(header).is_some_and(goes_round)) {
        Some(list) => {
            let properties = module.md_operands(list).iter().filter_map(|property| property.node()).collect();
            Fate::Alive { header, properties, start: func.location(call) }
        }
        None if func.use_count(call) == 0 => Fate::Gone,
        None => Fate::Lost,
    }
}
