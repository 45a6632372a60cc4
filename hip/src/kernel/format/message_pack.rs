//! As much of MessagePack as kernel metadata needs.

use super::Reader;

/// Deeper nesting than any metadata has, and too little to overflow the stack.
const MAX_DEPTH: usize = 16;

pub(crate) enum Value<'a> {
    Number(usize),
    Text(&'a [u8]),
    List(Vec<Self>),
    /// Keys and values, in turn.
    Map(Vec<Self>),
    /// Nil, a boolean, a float or a signed integer.
    Other,
}

impl<'a> Value<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Option<Self> {
        Self::read(&mut Reader(bytes), MAX_DEPTH)
    }

    fn read(input: &mut Reader<'a>, depth: usize) -> Option<Self> {
        let depth = depth.checked_sub(1)?;
        let tag = input.big(1)?;
        let count = match tag {
            0x00..=0x7f => tag,
            0x80..=0x9f => tag & 0x0f,
            0xa0..=0xbf => tag & 0x1f,
            0xc4 | 0xcc | 0xd0 | 0xd9 => input.big(1)?,
            0xc5 | 0xcd | 0xd1 | 0xda | 0xdc | 0xde => input.big(2)?,
            0xc6 | 0xca | 0xce | 0xd2 | 0xdb | 0xdd | 0xdf => input.big(4)?,
            0xcb | 0xcf | 0xd3 => input.big(8)?,
            0xc0 | 0xc2 | 0xc3 | 0xe0..=0xff => 0,
            _ => return None,
        };
        let mut items = |count| (0..count).map(|_| Self::read(input, depth)).collect();
        match tag {
            0x00..=0x7f | 0xcc..=0xcf => Some(Self::Number(count)),
            0x90..=0x9f | 0xdc | 0xdd => Option::map(items(count), Self::List),
            0x80..=0x8f | 0xde | 0xdf => items(count.checked_mul(2)?).map(Self::Map),
            0xa0..=0xbf | 0xc4..=0xc6 | 0xd9..=0xdb => input.take(count).map(Self::Text),
            _ => Some(Self::Other),
        }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(items) = self else { return None };
        let mut pairs = items.chunks_exact(2);
        Some(&pairs.find(|pair| pair[0].text() == Some(key))?[1])
    }

    pub(crate) fn number(&self) -> Option<usize> {
        match self {
            Self::Number(number) => Some(*number),
            _ => None,
        }
    }

    pub(crate) fn text(&self) -> Option<&'a str> {
        match self {
            Self::Text(bytes) => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    pub(crate) fn list(&self) -> Option<&[Self]> {
        match self {
            Self::List(items) => Some(items),
            _ => None,
        }
    }
}
