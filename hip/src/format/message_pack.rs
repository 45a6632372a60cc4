//! Looking things up in a MessagePack document.

use rmpv::ValueRef;

/// Deeper nesting than any metadata has, and too little to overflow the stack. The decoder counts
/// two for each level.
const MAX_DEPTH: usize = 32;

pub(crate) fn parse(mut bytes: &[u8]) -> Option<ValueRef<'_>> {
    rmpv::decode::value_ref::read_value_ref_with_max_depth(&mut bytes, MAX_DEPTH).ok()
}

pub(crate) fn get<'a, 'b>(map: &'a ValueRef<'b>, key: &str) -> Option<&'a ValueRef<'b>> {
    let ValueRef::Map(pairs) = map else {
        return None;
    };
    Some(&pairs.iter().find(|pair| text(&pair.0) == Some(key))?.1)
}

pub(crate) fn text<'a>(value: &ValueRef<'a>) -> Option<&'a str> {
    match value {
        ValueRef::String(text) => text.into_str(),
        _ => None,
    }
}
