//! The helper: the process that the plug-in talks to, for one module.
//!
//! It leaves hints where they are and [watches](watching) them through LLVM's pipeline. It steps in for [nests], and for
//! what [LLVM's unroller](unrolling) leaves undone. At the end it says what has become of each request.

mod finish;
mod graph;
mod lineage;
mod nests;
mod own_passes;
pub mod protocol;
pub mod shim;
mod speaking;
mod start;
pub mod tags;
mod unrolling;
mod vectorizing;
mod watching;

use std::io::{self, BufReader};

use backedge_ir::Transform;
use graph::Graph;
use lineage::Lineage;
use protocol::{BlockNumber, Command, Event, NodeNumber, Remark, Start};
use shim::Shim;
use watching::Settled;

use crate::invocation::{Errand, Invocation};
use crate::messages::ledger::SourceLoop;
use crate::messages::second_run::SecondRun;

const SIMPLIFY: &str = "LoopSimplifyPass";
const EARLY_UNROLLER: &str = "LoopFullUnrollPass";
const DISTRIBUTION: &str = "LoopDistributePass";
const VECTORIZER: &str = "LoopVectorizePass";
const UNROLLER: &str = "LoopUnrollPass";
const WARNER: &str = "WarnMissedTransformationsPass";
/// The passes before which we want a look, even at a function that has not changed.
const STOPS: [&str; 6] = [SIMPLIFY, EARLY_UNROLLER, DISTRIBUTION, VECTORIZER, UNROLLER, WARNER];

/// Talks to the plug-in on standard input and output, until its module is done.
pub fn serve(protocol: &str) -> io::Result<()> {
    if protocol != crate::plugin::protocol() {
        return Err(io::Error::other(
            "the plug-in is that of another version of backedge: run 'backedge plugin' again",
        ));
    }
    let module = graph::empty_module();
    let mut shim = Shim::new(&module, Box::new(BufReader::new(io::stdin())), Box::new(io::stdout()));
    let served = shim.receive().and_then(|event| match event {
        Event::Start(start) => Session::new(shim, start).run(),
        _ => Err(io::Error::other("the plug-in has not begun with the start")),
    });
    // The compiler may end at any time, and has then said why.
    let is_hang_up = |error: &io::Error| {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        matches!(error.kind(), UnexpectedEof | BrokenPipe | ConnectionReset)
    };
    served.or_else(|error| if is_hang_up(&error) { Ok(()) } else { Err(error) })
}

/// The pass of LLVM's that we are listening to, with what we noted before it.
enum Listening {
    No,
    /// On one copy of this source loop.
    EarlyUnroller(usize),
    /// With the source of each loop that asks for it.
    Distribution(Vec<usize>),
    Vectorizer {
        too_short: Vec<BlockNumber>,
    },
    Unroller(Vec<usize>),
    /// With the headers of the loops on which we have the last word.
    Warner(Vec<BlockNumber>),
}

/// A remark on a tagged loop.
struct Heard {
    header: BlockNumber,
    source: usize,
    remark: Remark,
}

struct Session<'m> {
    shim: Shim<'m>,
    start: Start,
    invocation: Invocation,
    /// A tag names its loop by its place here.
    ledger: Vec<SourceLoop>,
    lineage: Lineage,
    listening: Listening,
    heard: Vec<Heard>,
    second_run: SecondRun,
}

impl<'m> Session<'m> {
    fn new(shim: Shim<'m>, start: Start) -> Self {
        let (invocation, listening) = (Invocation::inherited(), Listening::No);
        let (ledger, lineage, heard, second_run) = Default::default();
        Self { shim, start, invocation, ledger, lineage, listening, heard, second_run }
    }

    fn run(mut self) -> io::Result<()> {
        let mut is_wanted = self.begin()?;
        while is_wanted {
            let may_go_on = match self.shim.receive()? {
                Event::Flow { flow, next } => self.see(Graph::new(&self.shim, flow), &next).map(|()| true)?,
                Event::LoopPass { id } => self.before_early_unroller(id)?,
                Event::Remark(remark) => self.hear(remark),
                Event::VectorizerStart { flow } => {
                    self.transform_nests(Graph::new(&self.shim, flow), false).map(|()| true)?
                }
                Event::Start(_) | Event::Finish {} => {
                    self.finish()?;
                    is_wanted = false;
                    continue;
                }
            };
            self.shim.order(if may_go_on { &Command::Resume } else { &Command::Veto });
        }
        self.shim.order(if self.invocation.errand.is_some() { &Command::Exit } else { &Command::Leave });
        self.shim.flush()
    }

    /// Returns whether there is anything for us in the pipeline.
    fn begin(&mut self) -> io::Result<bool> {
        for flag in &self.invocation.added_flags {
            self.shim.order(&Command::Scrub { text: &format!(" {flag}") });
        }
        if self.start.level == 0 {
            return Ok(false);
        }
        self.warn_of_dropped_pragmas()?;
        let mut ids = self.start.ids.iter().filter_map(|&id| self.shim.hints(id));
        let has_requests = ids.any(|hints| !self.requests(&hints).is_empty());
        let wants_nests = self.transforms_unasked();
        if has_requests {
            self.enter_all_loops()?;
            self.shim.order(&Command::Watch { text: tags::TAG, stops: &STOPS });
        }
        if self.invocation.errand == Some(Errand::Positions) {
            return self.conclude().map(|()| false);
        }
        if wants_nests {
            let all = self.invocation.options.explain || self.shim.ask(&Command::WantsRemarks { text: "loop-nest" })?;
            self.shim.order(&Command::WantNests { all });
        }
        if has_requests || wants_nests {
            self.shim.order(&Command::Resume);
        }
        Ok(has_requests || wants_nests)
    }

    fn see(&mut self, graph: Graph<'m>, next: &str) -> io::Result<()> {
        let mut func = self.after_pass(graph)?;
        if next.is_empty() {
            self.prepare_for_inlining(&func);
            return Ok(());
        }
        if [SIMPLIFY, VECTORIZER, UNROLLER].contains(&next) {
            func = self.simplify_latches(func, next != SIMPLIFY)?;
        }
        let (module, tagged) = (self.shim.module, func.tagged());
        let asking = |func: &Settled, transform| {
            tagged.iter().filter(|it| tags::asks_for(module, &func.hints[it.0], transform)).map(|it| it.1).collect()
        };
        self.listening = match next {
            WARNER => {
                self.release(&func)?;
                Listening::Warner(tagged.iter().map(|it| func.graph.header(it.0).number).collect())
            }
            _ if tagged.is_empty() => return Ok(()),
            DISTRIBUTION => Listening::Distribution(asking(&func, Transform::Distribute)),
            VECTORIZER => Listening::Vectorizer { too_short: self.before_vectorizer(&mut func)? },
            UNROLLER => {
                self.before_unroller(&mut func)?;
                Listening::Unroller(asking(&func, Transform::Unroll))
            }
            _ => return Ok(()),
        };
        self.shim.order(&Command::Listen);
        Ok(())
    }

    fn after_pass(&mut self, graph: Graph<'m>) -> io::Result<Settled<'m>> {
        let heard = std::mem::take(&mut self.heard);
        match std::mem::replace(&mut self.listening, Listening::No) {
            Listening::Distribution(before) if !before.is_empty() => {
                let func = self.adopt(graph);
                self.after_distribution(&func, &heard, &before);
                Ok(func)
            }
            Listening::Vectorizer { too_short } => {
                let func = self.adopt(graph);
                self.after_vectorizer(&func, &heard, &too_short).map(|()| func)
            }
            Listening::Unroller(before) => {
                let func = self.adopt(graph);
                self.after_unroller(func, &heard, &before)
            }
            _ => self.repair(graph),
        }
    }

    /// Returns whether it may run.
    fn before_early_unroller(&mut self, id: NodeNumber) -> io::Result<bool> {
        let hints = self.shim.hints(id).unwrap_or_default();
        let Some(source) = tags::number(self.shim.module, &hints) else { return Ok(true) };
        if self.must_wait_for_vectorizer(&hints, source)? {
            return Ok(false);
        }
        self.listening = Listening::EarlyUnroller(source);
        self.shim.order(&Command::Listen);
        Ok(true)
    }

    /// Returns whether the user may see it.
    fn hear(&mut self, remark: Remark) -> bool {
        let (owner, is_warning) = (self.lineage.owner(remark.block), remark.is_warning);
        match self.listening {
            Listening::EarlyUnroller(source) => self.record_unrolling(source, &remark),
            Listening::Warner(ref ours) => return !owner.is_some_and(|it| ours.contains(&it.header)),
            // Its warning names no loop.
            Listening::Distribution(ref asking) if is_warning => return asking.is_empty(),
            _ => {
                let tagged = owner.and_then(|it| Some((it.header, tags::number(self.shim.module, &it.hints)?)));
                self.heard.extend(tagged.map(|(header, source)| Heard { header, source, remark }));
            }
        }
        true
    }
}
