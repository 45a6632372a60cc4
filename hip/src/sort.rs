//! Sorting a handful of items.

/// An insertion sort. Each use of the standard library's sorts adds a few tenths of a second to
/// every user's build.
#[inline]
pub(crate) fn few<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    for mut at in 1..items.len() {
        while at > 0 && key(&items[at]) < key(&items[at - 1]) {
            items.swap(at, at - 1);
            at -= 1;
        }
    }
}
