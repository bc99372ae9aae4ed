//! Flink's base classes for functions, and what `open` is given.

use sqlc_ir::Repr;
use sqlc_runtime::abi::{Bytes, Context, Kernel};

use super::Body::Inline;
use super::{Declaration, Kind, NOTHING, SERIALIZABLE};
use crate::machine::Machine;
use crate::translate::{Datum, Step, Translator};
use crate::wtf8;

pub(crate) const FUNCTION_CONTEXT: &str = "org/apache/flink/table/functions/FunctionContext";
pub(crate) const TABLE_FUNCTION: &str = "org/apache/flink/table/functions/TableFunction";
const USER_DEFINED_FUNCTION: &str = "org/apache/flink/table/functions/UserDefinedFunction";
const FUNCTION_DEFINITION: &str = "org/apache/flink/table/functions/FunctionDefinition";

#[rustfmt::skip]
pub(super) static CLASSES: &[Declaration] = &[
    Declaration::new(FUNCTION_DEFINITION, Kind::Interface).methods(&[&[
        ("isDeterministic()Z", Inline(yes)),
        ("supportsConstantFolding()Z", Inline(yes)),
    ]]),
    Declaration::new(USER_DEFINED_FUNCTION, Kind::Open).implements(&[FUNCTION_DEFINITION, SERIALIZABLE]).methods(&[&[
        ("<init>()V", NOTHING),
        ("open(Lorg/apache/flink/table/functions/FunctionContext;)V", NOTHING),
        ("close()V", NOTHING),
    ]]),
    Declaration::new("org/apache/flink/table/functions/ScalarFunction", Kind::Open).extends(USER_DEFINED_FUNCTION)
        .methods(&[&[("<init>()V", NOTHING)]]),
    Declaration::new(TABLE_FUNCTION, Kind::Open).extends(USER_DEFINED_FUNCTION).methods(&[&[
        ("<init>()V", NOTHING),
        ("finish()V", NOTHING),
        ("collect(Ljava/lang/Object;)V", Inline(|t, a| crate::program::rows::collect(t, &a[1], 1))),
    ]]),
    Declaration::new("org/apache/flink/table/functions/AggregateFunction", Kind::Open).extends(USER_DEFINED_FUNCTION)
        .methods(&[&[("<init>()V", NOTHING)]]),
    Declaration::new("org/apache/flink/table/functions/TableAggregateFunction", Kind::Open).extends(USER_DEFINED_FUNCTION)
        .methods(&[&[("<init>()V", NOTHING)]]),
    Declaration::new(FUNCTION_CONTEXT, Kind::Final).methods(&[&[
        ("getJobParameter(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/String;", Inline(job_parameter)),
        ("getMetricGroup()Lorg/apache/flink/metrics/MetricGroup;", Inline(super::metrics::root_group)),
    ]]),
];

static JOB_PARAMETER: Kernel = Kernel::new("job_parameter", look_up).impure();

fn look_up<'a>(context: &'a Context, machine: &Machine, key: Bytes<'_>) -> Option<Bytes<'a>> {
    machine.job.job_parameter(&wtf8::lossy(&key)).map(|value| context.bytes(value.as_bytes()))
}

fn job_parameter(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    let (machine, key) = (t.ir.instance(), t.text(&args[1])?);
    let (value, absent) = t.try_kernel(&JOB_PARAMETER, &[machine, key.bytes]);
    let text = t.text_of(value, true);
    t.either(absent, |_| Ok(args[2].clone()), |t| t.string(text))
}

fn yes(t: &mut Translator<'_>, _: &[Datum]) -> Step {
    let one = t.ir.int(Repr::I32, 1);
    Ok(t.number(one))
}
