//! Marks and ranges for profilers, through ROCTX. Without ROCTX nothing listens, and they do
//! nothing.

pub use safe::*;

/// The safe layer. ROCTX has only messages, so the other attributes are left out of a trace.
pub mod safe {
    /// Marks an instant.
    pub fn mark<S: AsRef<str>>(msg: S) {
        Event::message(msg).mark();
    }

    /// Starts a range.
    pub fn scoped_range<S: AsRef<str>>(msg: S) -> Range {
        Event::message(msg).range()
    }

    /// Names a category.
    pub fn name_category<S: AsRef<str>>(_category: u32, _name: S) {}

    /// A number that goes with an event.
    #[derive(Clone, Copy, Debug)]
    pub enum Payload {
        /// A signed integer of 32 bits.
        I32(i32),
        /// A signed integer of 64 bits.
        Int64(i64),
        /// An unsigned integer of 32 bits.
        U32(u32),
        /// An unsigned integer of 64 bits.
        U64(u64),
        /// A float of 32 bits.
        F32(f32),
        /// A float of 64 bits.
        F64(f64),
    }

    /// The description of a mark or a range.
    #[derive(Debug)]
    pub struct Event(String);

    impl Event {
        /// An event with this message, less any NUL.
        pub fn message<S: AsRef<str>>(message: S) -> Self {
            Self(message.as_ref().replace('\0', ""))
        }

        /// Sets its category.
        pub fn category(&mut self, _category: u32) -> &mut Self {
            self
        }

        /// Sets its colour.
        pub fn argb(&mut self, _argb: u32) -> &mut Self {
            self
        }

        /// Sets its number.
        pub fn payload(&mut self, _payload: Payload) -> &mut Self {
            self
        }

        /// Marks an instant with it.
        pub fn mark(self) {
            let _ = hip::trace::mark(&self.0);
        }

        /// Starts a range with it.
        pub fn range(self) -> Range {
            Range {
                _open: hip::trace::Range::start(&self.0).ok(),
            }
        }
    }

    /// A range that ends when it is dropped.
    #[derive(Debug)]
    pub struct Range {
        _open: Option<hip::trace::Range>,
    }
}
