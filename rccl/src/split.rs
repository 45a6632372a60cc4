//! Dividing a communicator.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;

use hip::interop::refuse_during_capture;
use hip::{Result, call};

use crate::builder::Unjoined;
use crate::clique::together;
use crate::{Communicator, invalid, sys};

impl Communicator {
    /// Makes a communicator of the ranks that give the same `color`, numbered by `key` and then
    /// by their present rank. Every rank has to call it; one with no colour gets `None`.
    ///
    /// The result has this one's stream and timeout.
    ///
    /// # Errors
    /// If the colour is above `i32::MAX`, or the other ranks do not call it in time.
    #[doc(alias = "ncclCommSplit")]
    pub fn split(&self, color: Option<u32>, key: i32) -> Result<Option<Self>> {
        Ok(Self::split_all([(self, color, key)])?.pop().flatten())
    }

    /// Does [`Self::split`] for several ranks of one communicator, each with its colour and key,
    /// from one thread. The results are in the same order.
    ///
    /// # Errors
    /// As there, or if a rank is given twice.
    pub fn split_all<'a>(
        ranks: impl IntoIterator<Item = (&'a Self, Option<u32>, i32)>,
    ) -> Result<Vec<Option<Self>>> {
        let share = |(rank, color, key): (&Self, _, _)| (rank.clone(), color, key);
        let ranks: Vec<_> = ranks.into_iter().map(share).collect();
        let clique = ranks
            .first()
            .map(|(rank, ..)| Arc::clone(&rank.owner.clique));
        let outcome = refuse_during_capture("Communicator::split").and_then(|()| match clique {
            Some(clique) => clique.within_deadline(move || split(&ranks)),
            None => Ok(Vec::new()),
        });
        outcome.map_err(|error| error.context("splitting a communicator"))
    }
}

fn split(ranks: &[(Communicator, Option<u32>, i32)]) -> Result<Vec<Option<Communicator>>> {
    let mut places = BTreeMap::<u32, Vec<usize>>::new();
    for (place, &(ref parent, color, _)) in ranks.iter().enumerate() {
        let rank = parent.rank();
        if ranks[..place].iter().any(|other| other.0.rank() == rank) {
            return Err(invalid(format_args!("rank {rank} is given twice")));
        }
        if let Some(color) = color {
            c_int::try_from(color)
                .map_err(|_| invalid(format_args!("the colour {color} is above i32::MAX")))?;
            places.entry(color).or_default().push(place);
        }
    }
    let child = |places: Vec<usize>| {
        let streams = places.iter().map(|&place| ranks[place].0.stream().clone());
        let timeout = ranks[places[0]].0.owner.clique.timeout;
        Ok((Unjoined::new(&Vec::from_iter(streams), timeout)?, places))
    };
    let children = places
        .into_values()
        .map(child)
        .collect::<Result<Vec<_>>>()?;

    let no_child = AtomicPtr::default();
    let mut slots = vec![&no_child; ranks.len()];
    for (child, places) in &children {
        for (index, &place) in places.iter().enumerate() {
            slots[place] = child.slot(index);
        }
    }
    let calls = || {
        for (&(ref parent, color, key), slot) in ranks.iter().zip(slots) {
            parent.stream().device().make_current()?;
            let color = color.map_or(sys::NCCL_SPLIT_NOCOLOR, u32::cast_signed);
            let (raw, slot) = (parent.as_raw(), slot.as_ptr());
            // SAFETY: `together` has locked the parent, and the slot outlives the group. With no
            // configuration, the child has the parent's.
            unsafe { call!(sys::ncclCommSplit(raw, color, key, slot, ptr::null_mut())) }?;
        }
        Ok(())
    };
    together(ranks.iter().map(|(parent, ..)| &*parent.owner), calls)
        .inspect_err(|error| children.iter().for_each(|(child, _)| child.abort(error)))?;

    let mut results: Vec<_> = ranks.iter().map(|_| None).collect();
    for (child, places) in children {
        for (communicator, place) in child.finish()?.into_iter().zip(places) {
            results[place] = Some(communicator);
        }
    }
    Ok(results)
}
