//! The one form in which serde stores the containers.

use alloc::borrow::Cow;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Element, MxElement, MxMatrix, MxVector, PackedVec};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    version: u32,
    format: Cow<'a, str>,
    rows: usize,
    columns: usize,
    elements: Cow<'a, [u8]>,
    scales: Cow<'a, [u8]>,
}

impl<'a> Stored<'a> {
    fn new<E: Element>(rows: usize, columns: usize, elements: &'a [u8], scales: &'a [u8]) -> Self {
        let format = E::FORMAT.name().into();
        Self {
            version: VERSION,
            format,
            rows,
            columns,
            elements: elements.into(),
            scales: scales.into(),
        }
    }

    fn read<'de, E: Element, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Self::deserialize(deserializer)?;
        expect::<D, _>("version", VERSION, stored.version)?;
        expect::<D, _>("element type", E::FORMAT.name(), &stored.format)?;
        Ok(stored)
    }
}

fn expect<'de, D: Deserializer<'de>, T: PartialEq + core::fmt::Display>(
    what: &str,
    expected: T,
    actual: T,
) -> Result<(), D::Error> {
    if expected == actual {
        Ok(())
    } else {
        Err(D::Error::custom(format_args!(
            "the {what} is {actual}, not {expected}"
        )))
    }
}

impl<E: MxElement> Serialize for MxMatrix<E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Stored::new::<E>(
            self.rows(),
            self.columns(),
            self.element_bytes(),
            self.scale_bytes(),
        )
        .serialize(serializer)
    }
}

impl<'de, E: MxElement> Deserialize<'de> for MxMatrix<E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Stored::read::<E, D>(deserializer)?;
        Self::from_bytes(
            stored.rows,
            stored.columns,
            &stored.elements,
            &stored.scales,
        )
        .map_err(D::Error::custom)
    }
}

impl<E: MxElement> Serialize for MxVector<E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Stored::new::<E>(1, self.len(), self.element_bytes(), self.scale_bytes())
            .serialize(serializer)
    }
}

impl<'de, E: MxElement> Deserialize<'de> for MxVector<E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Stored::read::<E, D>(deserializer)?;
        expect::<D, _>("number of rows", 1, stored.rows)?;
        Self::from_bytes(stored.columns, &stored.elements, &stored.scales).map_err(D::Error::custom)
    }
}

impl<E: Element> Serialize for PackedVec<E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Stored::new::<E>(1, self.len(), self.as_bytes(), &[]).serialize(serializer)
    }
}

impl<'de, E: Element> Deserialize<'de> for PackedVec<E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Stored::read::<E, D>(deserializer)?;
        expect::<D, _>("number of rows", 1, stored.rows)?;
        expect::<D, _>("number of scales", 0, stored.scales.len())?;
        Self::from_bytes(stored.columns, &stored.elements).map_err(D::Error::custom)
    }
}
