//! One rank's share of an operation: messages out, messages in, and what to make of them.

use rccl_sys::ncclResult_t;

use super::mail::Label;
use super::{Result, misuse};
use crate::report::{ReportKind, report};

type Compose = Box<dyn Fn(usize) -> Vec<u8>>;
type Finish = Box<dyn FnOnce(Vec<Vec<u8>>) -> Result>;

/// A message to a peer, and one from it. Each begins with a line on which both have to agree.
pub(super) struct Leg {
    pub out: Label,
    pub back: Label,
    pub says: String,
    pub expects: String,
}

pub(super) struct Exchange {
    legs: Vec<Leg>,
    /// Makes the message for a rank. It is gone once they are posted.
    compose: Option<Compose>,
    /// Takes the answers, in the order of the legs. It is gone once it has run.
    finish: Option<Finish>,
    answers: Vec<Vec<u8>>,
}

// SAFETY: the caller of `new` vouches for the closures.
unsafe impl Send for Exchange {}

fn system(error: std::io::Error) -> ncclResult_t {
    let why = format_args!("ranks cannot talk through the temporary folder: {error}");
    report(ReportKind::Internal, why);
    ncclResult_t::ncclSystemError
}

impl Exchange {
    /// # Safety
    /// The closures capture nothing but raw pointers and what is `Send`.
    pub(super) unsafe fn new(
        legs: Vec<Leg>,
        compose: impl Fn(usize) -> Vec<u8> + 'static,
        finish: impl FnOnce(Vec<Vec<u8>>) -> Result + 'static,
    ) -> Self {
        Self {
            legs,
            compose: Some(Box::new(compose)),
            finish: Some(Box::new(finish)),
            answers: Vec::new(),
        }
    }

    /// Posts the messages, unless that has been done.
    pub(super) fn begin(&mut self) -> Result {
        let Some(compose) = self.compose.take() else {
            return Ok(());
        };
        self.legs.iter().try_for_each(|leg| {
            let message = [leg.says.as_bytes(), b"\n", &compose(leg.out.to)].concat();
            leg.out.post(message).map_err(system)
        })
    }

    /// Goes as far as it can without waiting, and says whether it is done.
    pub(super) fn poll(&mut self) -> Result<bool> {
        self.begin()?;
        while let Some(leg) = self.legs.get(self.answers.len()) {
            let Some(message) = leg.back.collect().map_err(system)? else {
                return Ok(false);
            };
            let mut parts = message.splitn(2, |&byte| byte == b'\n');
            let said = String::from_utf8_lossy(parts.next().unwrap_or_default());
            if said != leg.expects {
                let (rank, peer, expected) = (leg.back.to, leg.back.from, &leg.expects);
                return Err(misuse(format_args!(
                    "rank {rank} expects \"{expected}\", but rank {peer} does \"{said}\""
                )));
            }
            self.answers.push(parts.next().unwrap_or_default().to_vec());
        }
        let answers = self.answers.iter_mut().map(std::mem::take).collect();
        self.finish
            .take()
            .map_or(Ok(()), |finish| finish(answers))?;
        Ok(true)
    }
}
