//! The rows that a table function or a table aggregate collects.

use std::collections::BTreeMap;

use sqlc_ir::{Repr, Val};
use sqlc_runtime::{Column, InvalidResults, Type};

use crate::crossing::{Crossing, adapt};
use crate::translate::{Datum, Phase, Shape, Step, Translator};

/// What the objects that a function collects are, and the columns that they become.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Rows {
    /// A row gives a column for each field, and anything else gives one. It is none for a `Row` without a hint, until
    /// the code has been read.
    pub element: Option<Crossing>,
    /// Whether each row is followed by 1 if it is collected, and by -1 if it is retracted.
    pub has_sign: bool,
    pub invalid_results: InvalidResults,
}

/// What the code of a function puts into its `Row`s.
#[derive(Default)]
pub(crate) struct Observed {
    /// None stands for one that isn't a constant.
    pub arities: Vec<Option<usize>>,
    /// The names of the classes at each position.
    pub classes: BTreeMap<Option<usize>, Vec<String>>,
}

impl Rows {
    pub fn columns(&self) -> Vec<Column> {
        let mut columns = match &self.element {
            Some(Crossing { ty: ty @ Type::Row(fields), .. }) if !ty.is_raw() => fields.to_vec(),
            Some(value) => vec![Column::new("EXPR$0", value.ty, value.nullable)],
            None => Vec::new(),
        };
        columns.extend(self.has_sign.then(|| Column::new("$sign", Type::BigInt, false)));
        columns
    }
}

/// `collect`, or with a sign of -1, `retract`.
pub(crate) fn collect(t: &mut Translator<'_>, object: &Datum, sign: i64) -> Step {
    match t.phase {
        Phase::Finish => return Err(t.decline("collects a row in finish(), after the last of its input,")),
        // Flink has stopped taking rows by then.
        Phase::Close => return Ok(Datum::default()),
        Phase::Start | Phase::Row => {}
    }
    let Some(rows) = t.world.rows.clone().filter(|rows| t.phase == Phase::Row && (rows.has_sign || sign > 0)) else {
        return Err(t.decline("gives a row where no query takes one"));
    };
    let emit = |t: &mut Translator<'_>| {
        let mut values = match &rows.element {
            Some(row @ Crossing { ty: Type::Row(_), .. }) => row.fields_to_sql(t, object, rows.invalid_results)?,
            Some(single) => {
                let value = adapt(t, object, "Ljava/lang/Object;", &single.class)?;
                vec![single.to_nullable_sql(t, &value, rows.invalid_results)?]
            }
            None => Vec::new(),
        };
        let sign = t.ir.int(Repr::I64, sign);
        values.extend(rows.has_sign.then(|| t.ir.not_null(sign)));
        t.ir.emit(&values);
        Ok(Datum::default())
    };
    // Flink skips a row that is null, but not a value.
    if rows.element.as_ref().is_some_and(|element| !matches!(element.ty, Type::Row(_))) {
        emit(t)
    } else {
        t.either(object.present(), emit, |_| Ok(Datum::default()))
    }
}

pub(crate) fn note_arity(t: &mut Translator<'_>, arity: Val) {
    let arity = t.ir.as_number(arity).map(|arity| arity as usize);
    t.world.observed.arities.extend((!t.world.observed.arities.contains(&arity)).then_some(arity));
}

pub(crate) fn note_field(t: &mut Translator<'_>, index: Val, value: &Datum) -> Step<()> {
    if value.shape != Shape::Null {
        let (index, class) = (t.ir.as_number(index).map(|index| index as usize), t.as_pointer(&value.shape)?.bound);
        let known = t.world.observed.classes.entry(index).or_default();
        known.extend((!known.contains(&class.name)).then(|| class.name.clone()));
    }
    Ok(())
}
