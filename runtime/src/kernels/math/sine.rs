//! The sine, cosine and tangent, without the branches on the argument's size that make the C library's slow.
//!
//! An angle is a whole number of steps, whose sine `S` and cosine `C` are in a table, and a small rest `r`:
//! `sin = S + C r + S (cos r - 1) + C (sin r - r)`. The first two terms are summed exactly, and the others are below
//! 2^-12 of the result, so the error is barely more than that of the last rounding.

use super::lanes::{self, Lanes};

/// The steps in a right angle.
const QUARTER: usize = 64;
const STEPS: usize = 4 * QUARTER;

/// Smaller angles have fewer than 2^16 steps, so that a count times a 37-bit part of [`STEP`] is exact.
const LIMIT: f64 = 1600.0;

/// The table is worked out in fixed point, with this as 1.
const ONE: u128 = 1 << 126;
const PI: u128 = 0xc90f_daa2_2168_c234_c4c6_628b_80dc_1cd1;

/// A step, as a sum of two parts of 37 bits and the rest.
const STEP: [f64; 3] = {
    let (first, both) = (PI >> 91 << 91, PI >> 54 << 54);
    let unit = ONE as f64 * 2.0 * QUARTER as f64;
    [first as f64 / unit, (both - first) as f64 / unit, (PI - both) as f64 / unit]
};

/// The sine of each step, as a sum of a part of 26 bits and the rest.
static SINES: [[f64; 2]; STEPS] = {
    let mut table = [[0.0; 2]; STEPS];
    let mut step = 1;
    while step <= QUARTER {
        let sine = if step == QUARTER { ONE } else { series(PI / (2 * QUARTER as u128) * step as u128) };
        let dropped = 128 - 26 - sine.leading_zeros();
        let head = sine >> dropped << dropped;
        let (head, tail) = (head as f64 / ONE as f64, (sine - head) as f64 / ONE as f64);
        table[step] = [head, tail];
        table[2 * QUARTER - step] = [head, tail];
        table[2 * QUARTER + step] = [-head, -tail];
        table[STEPS - step] = [-head, -tail];
        step += 1;
    }
    table
};

/// Taylor's series for the sine, in fixed point.
const fn series(angle: u128) -> u128 {
    let (mut sum, mut term, mut n) = (0, angle, 1);
    while term > 0 {
        sum = if n % 4 == 1 { sum + term } else { sum - term };
        term = product(product(term, angle) / ((n + 1) * (n + 2)), angle);
        n += 2;
    }
    sum
}

/// A product in fixed point, good to its last few bits.
const fn product(a: u128, b: u128) -> u128 {
    let (a_high, a_low, b_high, b_low) = (a >> 64, a as u64 as u128, b >> 64, b as u64 as u128);
    (a_high * b_high + ((a_high * b_low) >> 64) + ((a_low * b_high) >> 64)) << 2
}

#[inline]
pub(super) fn sin(x: f64) -> f64 {
    // A zero keeps its sign.
    if x.abs() < LIMIT && x != 0.0 { sine_after(0, x).0 } else { x.sin() }
}

#[inline]
pub(super) fn cos(x: f64) -> f64 {
    if x.abs() < LIMIT { sine_after(QUARTER, x).0 } else { x.cos() }
}

pub(super) fn sines(angles: &mut Lanes) {
    #[inline(always)]
    fn usual(x: f64) -> f64 {
        std::hint::select_unpredictable(x == 0.0, x, sine_after(0, x).0)
    }
    lanes::apply(angles, |x| x.abs() < LIMIT, usual, sin);
}

pub(super) fn cosines(angles: &mut Lanes) {
    #[inline(always)]
    fn usual(x: f64) -> f64 {
        sine_after(QUARTER, x).0
    }
    lanes::apply(angles, |x| x.abs() < LIMIT, usual, cos);
}

#[inline]
pub(super) fn tan(x: f64) -> f64 {
    if !(f64::EPSILON..LIMIT).contains(&x.abs()) {
        return x.tan();
    }
    let ((sin, sin_error), (cos, cos_error)) = (sine_after(0, x), sine_after(QUARTER, x));
    // A short quotient, and then what an exact remainder adds to it.
    let (quotient, cos_head) = (head(sin / cos), head(cos));
    let remainder = (sin - quotient * cos_head) - quotient * ((cos - cos_head) + cos_error) + sin_error;
    quotient + remainder / cos
}

/// The first 26 bits. The product of two such numbers is exact.
#[inline]
fn head(x: f64) -> f64 {
    f64::from_bits(x.to_bits() >> 27 << 27)
}

/// The sine of so many steps and `x` more, and what rounding took off it.
#[inline(always)]
fn sine_after(lead: usize, x: f64) -> (f64, f64) {
    // Adding this leaves the nearest integer in a double's low bits.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    let rounded = x * (2.0 * QUARTER as f64 / std::f64::consts::PI) + ROUNDER;
    let (step, steps) = ((rounded.to_bits() as usize % STEPS) + lead, rounded - ROUNDER);
    let ([s_head, s_tail], [c_head, c_tail]) = (SINES[step % STEPS], SINES[(step + QUARTER) % STEPS]);

    let (rough, excess) = (x - steps * STEP[0], steps * STEP[1]);
    let r = rough - excess;
    let r_head = head(r);
    let r_tail = ((rough - r_head) - excess) - steps * STEP[2];

    let (s, c, square) = (s_head + s_tail, c_head + c_tail, r * r);
    let cos_terms = s * (-1.0 / 2.0 + square * (1.0 / 24.0 - square * (1.0 / 720.0)));
    let sin_terms = c * r * (-1.0 / 6.0 + square * (1.0 / 120.0 - square * (1.0 / 5040.0)));

    let linear = c_head * r_head;
    let sum = s_head + linear;
    let lost = (s_head - sum) + linear;
    let small = (lost + s_tail) + (c_head * r_tail + c_tail * r) + square * (cos_terms + sin_terms);
    let sine = sum + small;
    (sine, (sum - sine) + small)
}

#[cfg(test)]
mod tests {
    use std::f64::consts::{FRAC_PI_2, PI};

    use super::*;

    #[test]
    fn stays_within_a_bit_of_the_c_library() {
        let mut random = fastrand::Rng::with_seed(1);
        let scattered = (0..100_000).map(|i| (random.f64() - 0.5) * 4_000.0 / f64::from(1 << (i % 24)));
        let near_zeros = (1..1_100).map(|n| f64::from(n) * FRAC_PI_2).flat_map(|x| [x.next_down(), x, x.next_up()]);
        for x in scattered.chain(near_zeros) {
            assert!(sin(x).to_bits().abs_diff(x.sin().to_bits()) <= 1, "sin {x}");
            assert!(cos(x).to_bits().abs_diff(x.cos().to_bits()) <= 1, "cos {x}");
            assert!(tan(x).to_bits().abs_diff(x.tan().to_bits()) <= 1, "tan {x}");
        }
    }

    #[test]
    fn special_angles() {
        assert_eq!([sin(PI), cos(PI), sin(FRAC_PI_2), cos(0.0)], [1.2246467991473532e-16, -1.0, 1.0, 1.0]);
        for x in [0.0, -0.0, 5e-324, -1e-200] {
            assert_eq!(sin(x).to_bits(), x.to_bits());
        }
        assert!(sin(f64::INFINITY).is_nan() && cos(f64::NAN).is_nan());
    }
}
