//! The shared library that a program compiles to.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};

use elf::abi::{STT_FUNC, STT_OBJECT, STT_TLS};
use stand_in::container;

use super::elf::{Elf, number, with_writable_data};
use super::run::State;

/// The prefix of the numbered symbols that describe name expressions.
pub(super) const NAME_PREFIX: &str = "hip_cpu_name_";
/// The prefix of the numbered symbols that describe kernels that are not templates.
pub(super) const KERNEL_PREFIX: &str = "hip_cpu_kernel_";
/// The constant in a kernel that holds its launch bound.
pub(super) const BOUND: &str = "hip_cpu_bound";
/// Bytes after a launch's dynamic shared memory that are watched for writes.
pub(super) const RED_ZONE: usize = 256;
/// The most dynamic shared memory of any architecture, with its red zone.
pub(super) const SHARED_CAPACITY: usize = (160 << 10) + RED_ZONE;
const STATE: &str = "hip_cpu_state";
const MAX_THREADS: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct Parameter {
    pub size: usize,
    pub alignment: usize,
    pub is_pointer: bool,
}

pub(super) struct Kernel {
    pub symbol: String,
    pub parameters: Vec<Parameter>,
    pub max_threads: usize,
    /// The size of the shared variables in its own body. Those of its callees are not known.
    pub static_shared: usize,
    run: usize,
}

impl Kernel {
    /// Reads the `Entry` of `runtime.h` at `entry`, unless it is a variable's.
    fn read(elf: &Elf<'_>, entry: usize, symbol: &str) -> Option<Self> {
        let data = elf.data(entry)?;
        let rows = data.get(24..)?.chunks_exact(8).take(number(data, 16, 8)?);
        let parameters = rows.map(|row| {
            Some(Parameter {
                size: number(row, 0, 4)?,
                alignment: number(row, 4, 2)?,
                is_pointer: number(row, 6, 2)? != 0,
            })
        });
        // The C++ ABI's prefix for the static variables in a function.
        let local = match symbol.strip_prefix("_Z") {
            Some(encoding) => format!("_ZZ{encoding}E"),
            None => format!("_ZZ{}{symbol}E", symbol.len()),
        };
        let bound = elf.symbol(&format!("{local}{}{BOUND}", BOUND.len()));
        let bound = bound.and_then(|bound| number(elf.data(bound.address)?, 0, 4));
        let shared = elf.symbols.iter();
        let shared = shared.filter(|s| s.kind == STT_TLS && s.name.starts_with(&local));
        Some(Self {
            run: elf.pointer(entry + 8)?,
            symbol: symbol.to_owned(),
            parameters: parameters.collect::<Option<_>>()?,
            max_threads: bound.unwrap_or(MAX_THREADS).min(MAX_THREADS),
            static_shared: shared.map(|variable| variable.size).sum(),
        })
    }

    pub(super) fn describe(&self) -> container::Kernel {
        let parameters = self.parameters.iter().map(|p| container::Parameter {
            size: p.size,
            is_pointer: Some(p.is_pointer),
        });
        (self.symbol.clone(), parameters.collect())
    }
}

/// What a library holds. Addresses count from its base.
pub(super) struct Contents {
    pub kernels: Vec<Kernel>,
    /// The symbol of each name expression.
    pub named: Vec<String>,
    /// The address and size of each variable.
    variables: BTreeMap<String, (usize, usize)>,
    /// The anchor's place in thread-local storage, and that storage's size.
    static_shared: (usize, usize),
}

impl Contents {
    pub(super) fn read(file: &[u8]) -> Option<Self> {
        let elf = Elf::parse(file)?;
        let target = |entry| {
            let address = elf.pointer(entry)?;
            let things = elf.symbols.iter();
            let mut things = things.filter(|s| matches!(s.kind, STT_FUNC | STT_OBJECT));
            let thing = things.find(|s| s.address == address && !s.name.contains('.'))?;
            Some(thing.name)
        };
        let mut kernels = Vec::<Kernel>::new();
        for entry in &elf.symbols {
            if entry.name.starts_with(NAME_PREFIX) || entry.name.starts_with(KERNEL_PREFIX) {
                let symbol = target(entry.address)?;
                if kernels.iter().all(|known| known.symbol != symbol) {
                    kernels.extend(Kernel::read(&elf, entry.address, symbol));
                }
            }
        }
        kernels.sort_by_key(|kernel| kernel.run);
        let entries = (0..).map_while(|index| elf.symbol(&format!("{NAME_PREFIX}{index}")));
        let named = entries.map(|entry| target(entry.address).map(str::to_owned));
        let variables = elf.symbols.iter().filter(|s| s.kind == STT_OBJECT);
        let variables = variables.map(|s| (s.name.to_owned(), (s.address, s.size)));
        let anchor = elf.symbol("hip_cpu_anchor")?.address;
        Some(Self {
            kernels,
            named: named.collect::<Option<_>>()?,
            variables: variables.collect(),
            static_shared: (anchor, elf.thread_local_size()?),
        })
    }
}

/// A loaded library, with global variables of its own.
pub(super) struct Library {
    pub contents: Contents,
    base: usize,
    find_anchor: unsafe extern "C" fn() -> *mut u8,
    _loaded: libloading::Library,
}

impl Library {
    /// # Safety
    /// `file` is the compiler's output, and its initialisers are sound to run.
    pub(super) unsafe fn load(file: &[u8]) -> Option<Self> {
        // The loader would take a path that it has seen before for the same library.
        static LOADS: AtomicU64 = AtomicU64::new(0);
        let suffix = format!("-{}.so", LOADS.fetch_add(1, Ordering::Relaxed));
        let contents = Contents::read(file)?;
        let mut copy = tempfile::NamedTempFile::with_suffix(suffix).ok()?;
        copy.write_all(&with_writable_data(file)?).ok()?;
        // SAFETY: the caller's promise, and `runtime.h` defines both symbols with these types.
        unsafe {
            let loaded = libloading::Library::new(copy.path()).ok()?;
            let state: *mut State = *loaded.get(STATE.as_bytes()).ok()?;
            Some(Self {
                base: state.expose_provenance() - contents.variables.get(STATE)?.0,
                find_anchor: *loaded.get(b"hip_cpu_find_anchor").ok()?,
                contents,
                _loaded: loaded,
            })
        }
    }

    /// The address and size of a variable.
    pub(super) fn variable<T>(&self, symbol: &str) -> Option<(*mut T, usize)> {
        let &(address, size) = self.contents.variables.get(symbol)?;
        let start = std::ptr::with_exposed_provenance_mut(self.base + address);
        Some((start, size))
    }

    pub(super) fn state(&self) -> *mut State {
        self.variable(STATE).expect("`load` found it").0
    }

    /// This thread's static shared memory, and `dynamic` bytes of its dynamic shared memory.
    pub(super) fn shared_memory(&self, dynamic: usize) -> [*mut [u8]; 2] {
        let (anchor, size) = self.contents.static_shared;
        // SAFETY: the function only takes an address.
        let start = unsafe { (self.find_anchor)() }.wrapping_sub(anchor);
        let other = self.variable("hip_cpu_dynamic_shared");
        let (other, capacity) = other.expect("`runtime.h` defines it");
        [(start, size), (other, dynamic.min(capacity))]
            .map(|(start, size)| std::ptr::slice_from_raw_parts_mut(start, size))
    }

    /// The function that runs the threads of one of this library's kernels.
    pub(super) fn runner(&self, kernel: usize) -> unsafe extern "C" fn(*const *const c_void) {
        let address = self.base + self.contents.kernels[kernel].run;
        // SAFETY: the kernel's entry points to a function of this type.
        unsafe { std::mem::transmute(std::ptr::with_exposed_provenance::<c_void>(address)) }
    }
}
