//! Mathematical functions, which follow Java's `Math` as closely as they can.
//!
//! HotSpot computes the sine, cosine, tangent, exponential, power and logarithms almost correctly rounded, so any
//! such implementation nearly always agrees with it. For the rest it runs fdlibm, whose formulas must be followed.

mod hyperbolic;
mod lanes;
mod random;
mod sine;

pub use random::{RANDOM, RANDOM_BELOW, SEEDED_RANDOM, SEEDED_RANDOM_BELOW, SeededSequence, UNUSABLE_BOUND};

use super::decimal::power_of_ten;
use crate::abi::Kernel;
use crate::text::{round_double, truncate_double};

macro_rules! of_one_double {
    ($($constant:ident = $name:literal, $function:path $(, $together:path)?;)*) => {$(
        #[doc = concat!("Java's `Math.", $name, "`.")]
        pub static $constant: Kernel = {
            unsafe extern "C" fn on_lanes(lanes: *mut lanes::Lanes) -> u32 {
                // SAFETY: generated code passes four doubles on its own stack.
                of_one_double!(@lanes unsafe { &mut *lanes }, $function $(, $together)?);
                0
            }
            Kernel::new($name, |x: f64| $function(x)).with_lanes(on_lanes)
        };
    )*};
    (@lanes $lanes:expr, $function:path) => { lanes::one_by_one($lanes, $function) };
    (@lanes $lanes:expr, $function:path, $together:path) => { $together($lanes) };
}

of_one_double! {
    SIN = "sin", sine::sin, sine::sines;
    COS = "cos", sine::cos, sine::cosines;
    TAN = "tan", sine::tan;
    ASIN = "asin", libm::asin, lanes::asin;
    ACOS = "acos", libm::acos;
    ATAN = "atan", libm::atan;
    SINH = "sinh", hyperbolic::sinh;
    COSH = "cosh", hyperbolic::cosh;
    TANH = "tanh", hyperbolic::tanh;
    EXP = "exp", f64::exp;
    LN = "log", f64::ln;
    LOG10 = "log10", libm::log10;
}

/// `(y, x)`: Java's `Math.atan2`.
pub static ATAN2: Kernel = Kernel::new("atan2", |y: f64, x: f64| libm::atan2(y, x));
/// `(base, exponent)`: Java's `Math.pow`.
pub static POWER: Kernel = Kernel::new("pow", power);

fn power(base: f64, exponent: f64) -> f64 {
    if exponent == 2.0 {
        base * base
    } else if exponent == 0.5 && base > 0.0 {
        base.sqrt()
    } else if base.abs() == 1.0 && !exponent.is_finite() {
        // C says 1.
        f64::NAN
    } else {
        base.powf(exponent)
    }
}

/// `(double, places)`: see [`round_double`].
pub static ROUND_DOUBLE: Kernel = Kernel::new("round_double", round_double);
/// `(double, places)`: see [`truncate_double`].
pub static TRUNCATE_DOUBLE: Kernel = Kernel::new("truncate_double", truncate_double);

/// `(unscaled, n, half up)`: rounded so that its last `n` digits are zeros. It may gain a digit.
pub static CLEAR_DIGITS: Kernel = Kernel::new("clear_digits", clear_digits);

fn clear_digits(unscaled: i128, count: i64, half_up: bool) -> i128 {
    let unit = match count {
        ..=0 => return unscaled,
        1..=38 => power_of_ten(count as u8),
        _ => return 0,
    };
    let rest = unscaled % unit;
    let carry = if half_up && rest.abs() >= unit / 2 { unit * rest.signum() } else { 0 };
    (unscaled - rest).saturating_add(carry)
}
