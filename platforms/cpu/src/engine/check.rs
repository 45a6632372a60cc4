//! Checking accesses: that they are valid, and that they are ordered.

use super::access::{Access, Mode};
use super::clock::{Past, Point};
use super::history::Record;
use super::memory::Allocation;
use super::{Machine, Work, machine, unknown_id};
use crate::entry::Failure;
use crate::report::{ReportKind, report};

/// Checks the addresses that running work finds in device memory.
pub(crate) struct Checker<'a> {
    pub(super) machine: &'a Machine,
    pub(super) device: usize,
}

impl Checker<'_> {
    /// Whether `access` is in live memory that the device can reach. If not, that is reported,
    /// and the work must not make it. It is not checked for races.
    #[must_use]
    pub(crate) fn allows(&self, access: &Access) -> bool {
        let usable = |allocation: &Allocation| allocation.bytes_for_running_work(self.machine);
        let verdict = self.machine.check_memory(access, Some(self.device), usable);
        verdict.is_ok()
    }
}

impl Machine {
    /// Checks that `work` may be submitted to `device`.
    pub(super) fn validate(&self, work: &Work, device: usize) -> Result<(), Failure> {
        let device = (!work.any_memory).then_some(device);
        for access in &work.accesses {
            let start = access.region.start;
            if !access.is_handle {
                self.check_memory(access, device, Allocation::usable_bytes)?;
            } else if !self.objects.contains_key(&start) {
                return Err(unknown_id("handle", start, ReportKind::UseAfterFree));
            }
        }
        Ok(())
    }

    fn check_memory(
        &self,
        access: &Access,
        device: Option<usize>,
        usable: impl Fn(&Allocation) -> Option<usize>,
    ) -> Result<(), Failure> {
        if access.region.is_empty() {
            return Ok(());
        }
        let refuse = |kind, why: std::fmt::Arguments<'_>| {
            report(kind, format_args!("the {access} {why}"));
            Err(Failure::InvalidPointer)
        };
        let found = self.memory.find(access.region.start);
        if access.serial.is_some() && access.serial != found.map(|found| found.serial) {
            let why = format_args!("is in memory that was freed after it was captured");
            return refuse(ReportKind::UseAfterFree, why);
        }
        let Some(allocation) = found else {
            return match access.mode {
                Mode::Unknown => Ok(()),
                _ => refuse(ReportKind::OutOfRange, format_args!("is in no allocation")),
            };
        };
        let Some(bytes) = usable(allocation) else {
            let why = format_args!("is in {allocation}, which was freed");
            return refuse(ReportKind::UseAfterFree, why);
        };
        if access.mode != Mode::Unknown && access.region.end() > allocation.start() + bytes {
            let why = format_args!("reaches past the end of {allocation}");
            return refuse(ReportKind::OutOfRange, why);
        }
        match device {
            Some(device) if !self.memory.reaches(device, allocation) => {
                let why = format_args!("is on device {device}, with no access to {allocation}");
                refuse(ReportKind::WrongDevice, why).or(Err(Failure::WrongDevice))
            }
            _ => Ok(()),
        }
    }

    /// Notes the accesses of validated `work` at `point`, and reports those that race.
    pub(super) fn record(&mut self, work: &Work, point: Point) {
        let past = Past {
            queue: &self.queues[point.slot].clock,
            host: &self.host,
        };
        let function = work.function;
        for access in work.accesses.iter().filter(|a| !a.region.is_empty()) {
            let start = access.region.start;
            let history = if access.is_handle {
                let object = self.objects.get_mut(&start);
                object.map(|object| &mut object.history)
            } else {
                self.memory.find_mut(start).map(|allocation| {
                    if allocation.ready.is_some_and(|ready| !past.covers(ready)) {
                        let why = format_args!("the {access} is not ordered after its allocation");
                        report(ReportKind::Race, why);
                    }
                    &mut allocation.history
                })
            };
            let new = Record {
                access: access.clone(),
                point,
                function,
            };
            if let Some(old) = history.and_then(|history| history.add(new, past)) {
                let (here, there) = (&self.queues[point.slot], &self.queues[old.point.slot]);
                let why = format_args!(
                    "the {access} by {function} on {here} is not ordered after the {} by {} on {there}",
                    old.access, old.function
                );
                report(ReportKind::Race, why);
            }
        }
    }
}

/// Checks that `access` is within live memory, on whichever device, without making it.
pub(crate) fn validate(access: Access) -> Result<(), Failure> {
    machine().check_memory(&access, None, Allocation::usable_bytes)
}
