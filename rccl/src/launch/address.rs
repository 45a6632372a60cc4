//! Where the processes of a job meet.

use std::net::Ipv6Addr;
use std::num::NonZeroU16;

use hip::Result;

use super::Launcher;
use super::socket::Address;
use super::variables::Variables;
use crate::invalid;

/// Ports below those that Linux hands out by itself.
const PORTS: std::ops::Range<u16> = 20_000..30_000;

/// The meeting place of the job whose name has the digest `name`.
pub(super) fn choose(
    variables: &Variables<'_>,
    launcher: Launcher,
    name: u64,
    one_machine: bool,
) -> Result<Address> {
    if let Some(chosen) = variables.get("ROCM_RS_RENDEZVOUS") {
        let parsed = chosen.text.rsplit_once(':').and_then(|(name, port)| {
            let port = port.parse::<NonZeroU16>().ok()?;
            Some(Address::Tcp(host(name)?, port.get()))
        });
        return parsed.ok_or_else(|| chosen.wrong("not host:port"));
    }
    if one_machine {
        let folder = variables.0("TMPDIR").filter(|folder| !folder.trim().is_empty());
        let folder = folder.as_deref().unwrap_or("/tmp");
        return Ok(Address::Unix(
            format!("{folder}/rocm-rs-{name:016x}").into(),
        ));
    }
    let host = match variables.get("MASTER_ADDR") {
        Some(master) => host(&master.text).ok_or_else(|| {
            let error = master.wrong("which is not a host's name or address");
            error.with_hint("a port belongs in MASTER_PORT")
        })?,
        None => variables
            .get("SLURM_STEP_NODELIST")
            .filter(|_| launcher == Launcher::Slurm)
            .and_then(|nodes| first_host(&nodes.text))
            .ok_or_else(|| {
                invalid("nothing says which machine has rank 0").with_hint(
                    "pass MASTER_ADDR to every process, as in mpirun -x MASTER_ADDR=host",
                )
            })?,
    };
    let port = match variables.get("MASTER_PORT") {
        Some(master) => match master.number::<NonZeroU16>()?.get() {
            u16::MAX => u16::MAX - 1,
            port => port + 1,
        },
        None => PORTS.start + (name % PORTS.len() as u64) as u16,
    };
    Ok(Address::Tcp(host, port))
}

/// A host's name or address, without the brackets that an IPv6 address may have.
fn host(text: &str) -> Option<String> {
    let bracketed = text.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
    let host = bracketed.unwrap_or(text);
    // A link-local address ends with its interface, as in `fe80::1%eth0`.
    let without_zone = host.split_once('%').map_or(host, |(address, _)| address);
    let is_name = !host.is_empty() && !host.contains([':', '[', ']', ' ']);
    (is_name || without_zone.parse::<Ipv6Addr>().is_ok()).then(|| host.to_owned())
}

/// The first name of a Slurm host list, such as `gpu[08-11,14],login`.
fn first_host(list: &str) -> Option<String> {
    let (mut host, mut rest) = (String::new(), list);
    loop {
        let end = rest.find(['[', ',']).unwrap_or(rest.len());
        host += &rest[..end];
        let Some(bracketed) = rest[end..].strip_prefix('[') else {
            return Some(host).filter(|host| !host.is_empty());
        };
        let (ranges, after) = bracketed.split_once(']')?;
        host += ranges.split([',', '-']).next()?;
        rest = after;
    }
}
