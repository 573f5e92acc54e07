//! What the shim and the helper say to each other, one line of JSON at a time.
//!
//! The shim sends an [`Event`], and then carries out [`Command`]s until one lets it go on.

use serde::{Deserialize, Serialize};

/// A block, for as long as it lives.
pub type BlockNumber = u32;
/// A metadata node. They are numbered from one in the order in which they are sent, and zero stands for none.
pub type NodeNumber = u32;

/// An event or an answer, with the nodes that it is the first to name.
#[derive(Deserialize)]
pub struct Envelope<T> {
    pub nodes: Vec<Node>,
    pub value: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Node {
    Tuple(Vec<Operand>),
    Place(Place),
    Opaque,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operand {
    /// The node itself, which makes it a loop id.
    This,
    Text(String),
    Int {
        bits: u32,
        value: u64,
    },
    Node(NodeNumber),
    /// A node that the shim is to make.
    Tuple(Vec<Operand>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: u64,
    pub column: u64,
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column.max(1))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Start(Start),
    /// A watched function has changed, or a stop is next, or a pass that was listened to has ended. With no next pass,
    /// LLVM turns to something else, and may inline the function.
    Flow {
        flow: Flow,
        next: String,
    },
    /// A stop that is a loop pass is about to run on a tagged loop. Its header is at position zero.
    LoopPass {
        id: NodeNumber,
    },
    Remark(Remark),
    VectorizerStart {
        flow: Flow,
    },
    Finish {},
}

#[derive(Deserialize)]
pub struct Start {
    pub source: String,
    pub triple: String,
    /// As in `-O2`, which is also that of `-Os`.
    pub level: u8,
    /// Whether the module has been through a pipeline before.
    pub is_link: bool,
    /// What stands on each branch that has a loop id.
    pub ids: Vec<NodeNumber>,
}

/// The control flow of the function that commands are now about.
#[derive(Deserialize)]
pub struct Flow {
    pub function: String,
    pub must_progress: bool,
    pub is_optimized: bool,
    /// For each block: its number, its loop id, its mark, its [`Phis`](super::graph::Phis), how many successors it has, and
    /// their numbers.
    pub words: Vec<u32>,
}

#[derive(Deserialize)]
pub struct Remark {
    /// Zero for a block that has been in no flow.
    pub block: BlockNumber,
    pub is_warning: bool,
    pub name: String,
    pub text: String,
    pub place: Option<Place>,
}

/// A loop, as LLVM's unroller would see it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Measure {
    /// How often its header can run, which is once more than its body if it has not been rotated.
    pub most_trips: Option<u64>,
    /// Whether some exit has a constant count.
    pub is_exact: bool,
    pub size: u64,
}

/// What LLVM's target says for a function.
#[derive(Deserialize)]

pub struct Target {
    /// Of fixed width, as `-mprefer-vector-width` has it. Zero if there are none.
    pub vector_bits: u32,
    pub vector_registers: u32,
    pub l1_bytes: Option<u32>,
    pub l2_bytes: Option<u32>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Diagnostic {
    /// Of the group `-Wpass-failed`.
    Warning,
    Passed,
    Missed,
}

/// Blocks are named by their positions in the last flow. An arrow gives the answer, where there is one.
#[derive(Serialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Command<'a> {
    Resume,
    /// Resumes, but skips the loop pass or hides the remark.
    Veto,
    /// Shows that the helper is alive.
    Wait,
    /// Resumes without the helper.
    Leave,
    /// Ends the compiler.
    Exit,

    /// Asks for the flows of functions that have a property of this name, or a promise that could spread.
    Watch {
        text: &'a str,
        stops: &'a [&'a str],
    },
    /// Asks for the vectorizer's start in each function that has a loop nest.
    WantNests {
        /// Also where each has a call that rules it out, so that the user can be told.
        all: bool,
    },
    /// Asks for the remarks of the next pass.
    Listen,
    /// Takes this out of the command lines that the module records.
    Scrub {
        text: &'a str,
    },

    /// → `Option<Flow>`, of a function with loop ids. For the start and the finish.
    NextFunction,
    /// → `Flow`
    Flow,
    /// → a `Measure` for each of these headers
    Measure {
        blocks: &'a [usize],
    },
    /// → `Target`
    Target,
    /// → `bool`, for the pass of this name
    WantsRemarks {
        text: &'a str,
    },
    /// → `String`
    Demangle {
        text: &'a str,
    },

    SetId {
        blocks: &'a [usize],
        id: Option<Operand>,
    },
    /// Puts a loop id on a header's phis, or else on all that it holds. It comes off when LLVM next turns to the function.
    Mark {
        blocks: &'a [usize],
        id: Option<Operand>,
    },
    /// Leads the edges to the first block from the others through a new one.
    Funnel {
        blocks: &'a [usize],
    },
    /// Runs a pipeline of LLVM's.
    Run {
        text: &'a str,
    },
    /// → `Result<String, String>`: a module with a copy of the function, on which this pipeline has run.
    Body {
        text: &'a str,
    },
    /// → `Option<String>`: why the function in this version of the last body was not taken.
    Replace {
        text: &'a str,
    },

    Say {
        kind: Diagnostic,
        pass: &'a str,
        name: &'a str,
        function: &'a str,
        place: Option<&'a Place>,
        text: &'a str,
    },
    /// On standard error.
    Print {
        text: &'a str,
    },
    /// Reports an error.
    Fail {
        text: &'a str,
    },
}
