//! Dropping the nodes that repeat earlier ones, or that nothing uses.
//!
//! The compiler would do the same, but the weight of what is left decides how it is compiled.

use std::collections::BTreeMap;

use crate::map::program::{Node, Op};

pub(super) fn simplify(nodes: &[Node]) -> Vec<Node> {
    let mut nodes = nodes.to_vec();
    let rename = |node: &mut Node, names: &[u16]| {
        let arguments = &mut node.arguments[..node.arity.into()];
        arguments
            .iter_mut()
            .for_each(|it| *it = names[usize::from(*it)]);
    };

    // The pure nodes of each open region.
    let (mut regions, mut firsts) = (vec![BTreeMap::new()], Vec::new());
    for (index, node) in (0u16..).zip(&mut nodes) {
        rename(node, &firsts);
        let known = regions.iter().find_map(|region| region.get(node)).copied();
        firsts.push(known.unwrap_or(index));
        match (node.op, regions.last_mut()) {
            (Op::End, _) => drop(regions.pop()),
            (op, _) if op.opens_region() => regions.push(BTreeMap::new()),
            (op, Some(region)) if op.is_pure() && known.is_none() => {
                region.insert(*node, index);
            }
            _ => {}
        }
    }

    let mut is_used = Vec::from_iter(nodes.iter().map(|node| !node.op.is_pure()));
    for (index, node) in nodes.iter().enumerate().rev() {
        if is_used[index] {
            node.arguments().for_each(|it| is_used[it] = true);
        }
    }

    let (mut kept, mut places) = (Vec::new(), Vec::new());
    for (mut node, is_used) in nodes.into_iter().zip(is_used) {
        places.push(kept.len() as u16);
        if is_used {
            rename(&mut node, &places);
            kept.push(node);
        }
    }
    kept
}
