//! A thread's floating-point mode: how it rounds, whether it flushes tiny numbers to zero, and what traps.

#[derive(Clone, Copy, PartialEq)]
pub struct FloatMode(u64);

impl FloatMode {
    /// Goes back to this mode, and gives the one that foreign code has left.
    #[inline(always)]
    pub fn restore(self) -> Self {
        let left = Self::current();
        if left != self {
            self.set();
        }
        left
    }
}

/// The control word of x87 above that of SSE.
#[cfg(target_arch = "x86_64")]
impl FloatMode {
    #[inline(always)]
    pub fn current() -> Self {
        /// The exception flags only record what has happened.
        const FLAGS: u32 = 0x3f;
        let (mut sse, mut x87) = (0_u32, 0_u16);
        // SAFETY: each instruction stores one register in a variable of its size.
        unsafe {
            std::arch::asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) &raw mut sse, in(reg) &raw mut x87, options(nostack));
        }
        Self(u64::from(x87) << 32 | u64::from(sse & !FLAGS))
    }

    #[cold]
    pub fn set(self) {
        let (sse, x87) = (self.0 as u32, (self.0 >> 32) as u16);
        // SAFETY: both values were read from these registers. The flags are cleared first, so that none of them traps.
        unsafe {
            std::arch::asm!(
                "ldmxcsr [{}]", "fnclex", "fldcw [{}]", in(reg) &raw const sse, in(reg) &raw const x87, options(nostack)
            );
        }
    }
}

#[cfg(target_arch = "aarch64")]
impl FloatMode {
    #[inline(always)]
    pub fn current() -> Self {
        let bits;
        // SAFETY: it only reads a register.
        unsafe { std::arch::asm!("mrs {}, fpcr", out(reg) bits, options(nostack)) };
        Self(bits)
    }

    #[cold]
    pub fn set(self) {
        // SAFETY: the value was read from this register.
        unsafe { std::arch::asm!("msr fpcr, {}", in(reg) self.0, options(nostack)) };
    }
}

/// On other processors the mode is left alone.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
impl FloatMode {
    pub fn current() -> Self {
        Self(0)
    }

    pub fn set(self) {}
}
