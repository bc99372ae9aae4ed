//! The functions of one double, on the four rows of a vector loop. Each lane gets exactly what one row would.

use crate::kernels::cpu::accelerated;

pub(super) type Lanes = [f64; 4];

/// Applies `usual`, which has no branch and so takes all lanes at once, if it is right for them, and else `any`.
#[inline(always)]
pub(super) fn apply(
    lanes: &mut Lanes,
    is_usual: impl Fn(f64) -> bool,
    usual: impl Fn(f64) -> f64,
    any: fn(f64) -> f64,
) {
    accelerated(
        #[inline(always)]
        || {
            // Generated code has just stored two halves, and one load of both would wait for them.
            // SAFETY: each is a reference to two of the lanes.
            let [low, high] = [0, 1].map(|half| unsafe { std::ptr::read_volatile(&lanes.as_chunks::<2>().0[half]) });
            let [a, b, c, d] = [low[0], low[1], high[0], high[1]];
            if is_usual(a) & is_usual(b) & is_usual(c) & is_usual(d) {
                *lanes = [usual(a), usual(b), usual(c), usual(d)];
            } else {
                one_by_one(lanes, any);
            }
        },
    );
}

#[inline(never)]
pub(super) fn one_by_one(lanes: &mut Lanes, function: impl Fn(f64) -> f64) {
    lanes.iter_mut().for_each(|lane| *lane = function(*lane));
}

/// Below a half, fdlibm's arc sine is this ratio of polynomials.
pub(super) fn asin(lanes: &mut Lanes) {
    const ABOVE: [u64; 6] = [
        0x3FC5_5555_5555_5555,
        0xBFD4_D612_03EB_6F7D,
        0x3FC9_C155_0E88_4455,
        0xBFA4_8228_B568_8F3B,
        0x3F49_EFE0_7501_B288,
        0x3F02_3DE1_0DFD_F709,
    ];
    const BELOW: [u64; 4] =
        [0xC003_3A27_1C8A_2D4B, 0x4000_2AE5_9C59_8AC8, 0xBFE6_066C_1B8D_0159, 0x3FB3_B8C5_B12E_9282];
    #[inline(always)]
    fn near_zero(x: f64) -> f64 {
        let horner = |sum: f64, &bits: &u64| (sum + f64::from_bits(bits)) * (x * x);
        x + x * (ABOVE.iter().rfold(-0.0, horner) / (1.0 + BELOW.iter().rfold(-0.0, horner)))
    }
    apply(lanes, |x| x.abs() < 0.5, near_zero, libm::asin);
}

#[cfg(test)]
mod tests {
    use super::super::sine;
    use super::*;

    #[test]
    fn lanes_agree_with_single_rows_to_the_bit() {
        type Pair = (fn(&mut Lanes), fn(f64) -> f64);
        let pairs: [Pair; 3] = [(sine::sines, sine::sin), (sine::cosines, sine::cos), (asin, libm::asin)];
        let edges = [0.0, -0.0, 5e-324, -1e-200, 0.5, -0.5, 0.5_f64.next_down(), 1.0, 1600.0, f64::INFINITY, f64::NAN];
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..40_000 {
            let given: Lanes = std::array::from_fn(|_| match edges.get(random.usize(..100)) {
                Some(&edge) => edge,
                None => (random.f64() - 0.5) * 4_096.0 / 2_f64.powi(round % 48),
            });
            for (together, alone) in pairs {
                let mut lanes = given;
                together(&mut lanes);
                assert_eq!(lanes.map(f64::to_bits), given.map(|x| alone(x).to_bits()), "{given:?}");
            }
        }
    }
}
