//! The last step, after the rules: puts the operators of a stream in the place of those that wait for the end of their
//! input, and refuses what no stream can do. In batch mode it only spells out time windows.
//!
//! It works upward, knowing of each plan whether it takes rows back, and which of its columns are times that an operator
//! can wait for. The [hidden columns](Marks) become real ones here.

mod aggregates;
mod joins;
mod lookups;
mod over;
mod ranks;
mod windows;

pub(crate) use joins::compares_times;
use recursive::recursive;
use sqlc_frontend::plan::{Marks, Scan, Stream, StreamStep, named};
use sqlc_frontend::{Expr, ExprKind, Plan};
use sqlc_runtime::operators::stream::{DAWN, RowKind};
use sqlc_runtime::{Column, Error, Result, Type};

/// A plan that is ready to be compiled.
pub struct Planned {
    /// Its own columns, and then each row's kind if it has an updater.
    pub plan: Plan,
    /// What makes it take rows back, such as "GROUP BY", if anything does.
    pub updater: Option<&'static str>,
}

/// What a column has to do with time.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Time {
    Plain,
    /// The watermark tells how far it has come.
    Event,
    /// The event time of a row that has been given its windows. It only orders the rows of one.
    Windowed,
    Processing,
    WindowStart,
    /// Whether it is on the session's clocks.
    WindowEnd(bool),
}

/// A plan whose hidden columns follow its own.
struct Flow {
    plan: Plan,
    /// One for each of its own columns.
    times: Vec<Time>,
    updater: Option<&'static str>,
    /// Whether it has the columns that tell whether a row is late.
    may_be_late: bool,
}

pub(crate) fn finish(plan: Plan, streams: bool) -> Result<Planned> {
    if !streams {
        return Ok(Planned { plan: windows::in_batch_mode(plan)?, updater: None });
    }
    let Flow { plan, updater, .. } = flow(plan, true)?.without_lateness();
    Ok(Planned { plan, updater })
}

fn kind_column() -> Column {
    Column::new("$kind", Type::STRING, false)
}

fn lateness_columns() -> [Column; 2] {
    [Column::new("$watermark", Type::BigInt, false), Column::new("$row", Type::Int, false)]
}

/// `is_last` says that nothing but projections follow.
#[recursive]
fn flow(mut plan: Plan, is_last: bool) -> Result<Flow> {
    let is_last_below = is_last && matches!(plan, Plan::Project { .. });
    let mut inputs = Vec::new();
    plan = plan.map_inputs(|input| {
        let placeholder = Plan::Values { rows: Vec::new(), columns: input.columns().into_owned() };
        inputs.push(input);
        placeholder
    });
    // A limit counts the rows of a sort below it as they are in the end.
    if let (Plan::Limit { limit, .. }, [Plan::Sort { .. }]) = (&plan, &inputs[..])
        && let Some(Plan::Sort { input, keys, .. }) = inputs.pop()
    {
        let rows = flow(*input, false)?;
        let keys = keys.into_iter().map(|(key, direction)| Ok((rows.checked(&key)?, direction)));
        return keys.collect::<Result<_>>().map(|keys| ranks::limit(rows, keys, *limit));
    }
    let mut inputs = inputs.into_iter().map(|input| flow(input, is_last_below)).collect::<Result<Vec<_>>>()?;
    match (plan, inputs.len()) {
        (Plan::Scan(scan), _) => scanned(scan),
        (Plan::Union { columns, .. }, _) => Ok(union(inputs, columns)),
        (Plan::Join(join), _) => joins::join(join, inputs),
        (values, 0) => Ok(Flow::plain(values)),
        (plan, _) => over_one(plan, inputs.remove(0), is_last),
    }
}

fn over_one(plan: Plan, rows: Flow, is_last: bool) -> Result<Flow> {
    let mut failure = None;
    let plan = plan.map_exprs(|expr| rows.checked(expr).map_err(|error| failure = Some(error)).unwrap_or(expr.clone()));
    match failure.map_or(Ok(plan), Err)? {
        Plan::Filter { conjuncts, .. } => Ok(Flow { plan: rows.plan.filter(conjuncts), ..rows }),
        Plan::Project { exprs, columns, .. } => Ok(rows.project(exprs, columns)),
        Plan::Lateral { call, pads, kept, columns, .. } => Ok(rows.lateral(call, pads, kept, columns)),
        Plan::Limit { limit, .. } => Ok(ranks::limit(rows, Vec::new(), limit)),
        Plan::Sort { keys, .. } => ranks::sort(rows, keys, is_last),
        Plan::Aggregate { keys, calls, columns, .. } => aggregates::group(rows, keys, &calls, columns),
        Plan::Window { calls, columns, .. } => over::over(rows, &calls, columns),
        Plan::Stream { stream, .. } => match stream.step {
            StreamStep::Watermark { .. } => Ok(with_watermark(rows, *stream)),
            StreamStep::Lookup(_) => Ok(lookups::ask(rows, *stream)),
            StreamStep::Rank { .. } => Ok(ranks::top(rows, *stream)),
            _ => windows::on_a_stream(rows, *stream),
        },
        Plan::Scan(_) | Plan::Values { .. } | Plan::Union { .. } | Plan::Join(_) => unreachable!("it has one input"),
    }
}

fn scanned(mut scan: Scan) -> Result<Flow> {
    if !scan.has_kinds {
        return Ok(Flow::plain(Plan::Scan(scan)));
    }
    scan.selected.insert(0, 0);
    let plan = Plan::Scan(scan);
    let mut own = Expr::columns(&plan.columns());
    let (kind, times) = (Expr::call("$ROW_KIND", [own.remove(0)])?, vec![Time::Plain; own.len()]);
    let plan = plan.project(own.into_iter().map(named).chain([(kind_column().name, kind)]));
    Ok(Flow { plan, times, updater: Some("a changelog"), may_be_late: false })
}

fn with_watermark(rows: Flow, mut stream: Stream) -> Flow {
    let (time, mut times) = (stream.time.as_ref().and_then(Expr::as_column), rows.times_at(&stream.kept));
    times.iter_mut().zip(&stream.kept).filter(|(_, at)| Some(**at) == time).for_each(|(own, _)| *own = Time::Event);
    stream.kept.extend(rows.marks().kind);
    stream.columns.extend(rows.updater.map(|_| kind_column()).into_iter().chain(lateness_columns()));
    Flow { times, updater: rows.updater, may_be_late: true, plan: rows.into_input_of(stream) }
}

fn union(branches: Vec<Flow>, mut columns: Vec<Column>) -> Flow {
    let common = |at: usize| match branches[0].times[at] {
        time if branches.iter().all(|branch| branch.times[at] == time) => time,
        _ => Time::Plain,
    };
    let (times, updater): (Vec<_>, _) =
        ((0..columns.len()).map(common).collect(), branches.iter().find_map(|own| own.updater));
    let may_be_late = branches.iter().any(|branch| branch.may_be_late);
    columns.extend(
        updater.map(|_| kind_column()).into_iter().chain(lateness_columns().into_iter().filter(|_| may_be_late)),
    );
    let alike = |branch: Flow| {
        let (marks, all) = (branch.marks(), Expr::columns(&branch.plan.columns()));
        if all.len() == columns.len() {
            return branch.plan;
        }
        let kind = marks.kind.map_or(Expr::literal(RowKind::Insert.text(), Type::STRING), |at| all[at].clone());
        let never_late = [Expr::literal(DAWN, Type::BigInt), Expr::literal(0, Type::Int)];
        let lateness = marks.lateness.map_or(never_late, |both| both.map(|at| all[at].clone()));
        let exprs = all[..times.len()].iter().cloned().chain(updater.map(|_| kind)).chain(lateness);
        branch.plan.project(columns.iter().map(|column| column.name.clone()).zip(exprs))
    };
    let inputs = branches.into_iter().map(alike).collect();
    Flow { plan: Plan::Union { inputs, columns }, times, updater, may_be_late }
}

impl Flow {
    fn plain(plan: Plan) -> Self {
        Self { times: vec![Time::Plain; plan.width()], plan, updater: None, may_be_late: false }
    }

    fn marks(&self) -> Marks {
        let (width, kinds) = (self.times.len(), usize::from(self.updater.is_some()));
        let lateness = self.may_be_late.then_some([width + kinds, width + kinds + 1]);
        Marks { kind: self.updater.map(|_| width), lateness, is_zoned: false }
    }

    /// Its own columns.
    fn own(&self) -> Vec<Expr> {
        Expr::columns(&self.plan.columns()[..self.times.len()])
    }

    fn time_of(&self, expr: &Expr) -> Time {
        match expr.as_column() {
            Some(index) => self.times[index],
            None if expr.builtin_name() == Some("PROCTIME") => Time::Processing,
            None => Time::Plain,
        }
    }

    fn times_at(&self, columns: &[usize]) -> Vec<Time> {
        columns.iter().map(|&index| self.times[index]).collect()
    }

    /// The end of the window that some keys include, if they include both of its ends, and whether it is zoned.
    fn window_among(&self, keys: &[Expr]) -> Option<(Expr, bool)> {
        keys.iter().find(|key| self.time_of(key) == Time::WindowStart)?;
        keys.iter().find_map(|key| {
            if let Time::WindowEnd(is_zoned) = self.time_of(key) { Some((key.clone(), is_zoned)) } else { None }
        })
    }

    /// An expression over its rows, as it is to be computed.
    fn checked(&self, expr: &Expr) -> Result<Expr> {
        if let Some((call, updater)) = varying_call(expr).zip(self.updater) {
            return Err(Error::sql(format!(
                "{call} isn't deterministic, so it would spoil the rows that {updater} takes back; call it before that"
            )));
        }
        expr.try_rewritten(&mut |part| match part.builtin_name() {
            _ if part.properties.deterministic => Ok(Some(part.clone())),
            Some("CURRENT_WATERMARK") => self.watermark(&part.args[0]).map(Some),
            _ => Ok(None),
        })
    }

    fn watermark(&self, time: &Expr) -> Result<Expr> {
        let Some([column, _]) = self.marks().lateness.filter(|_| self.time_of(time) == Time::Event) else {
            return Err(Error::sql(format!(
                "CURRENT_WATERMARK takes the column that a table's WATERMARK is for, which {time} isn't"
            )));
        };
        Expr::call("$WATERMARK", [time.clone(), Expr::column(column, &self.plan.columns()[column])])
    }

    fn project(self, mut exprs: Vec<Expr>, mut columns: Vec<Column>) -> Self {
        let (times, all) = (exprs.iter().map(|expr| self.time_of(expr)).collect(), self.plan.columns());
        exprs.extend(Expr::columns(&all).split_off(self.times.len()));
        columns.extend_from_slice(&all[self.times.len()..]);
        Self { plan: Plan::Project { input: Box::new(self.plan), exprs, columns }, times, ..self }
    }

    /// Computes these, under their own names.
    fn select(self, exprs: Vec<Expr>) -> Self {
        let columns = exprs.iter().map(|expr| Column::new(named(expr.clone()).0, expr.ty, expr.nullable)).collect();
        self.project(exprs, columns)
    }

    fn without_lateness(self) -> Self {
        let Some([first, _]) = self.marks().lateness else { return self };
        let kept = Expr::columns(&self.plan.columns()[..first]);
        Self { plan: self.plan.project(kept.into_iter().map(named)), may_be_late: false, ..self }
    }

    fn lateral(self, call: Expr, pads: bool, kept: Vec<usize>, columns: Vec<Column>) -> Self {
        self.widened(kept, columns, |rows, kept, columns| Plan::Lateral {
            input: Box::new(rows.plan),
            call,
            pads,
            kept,
            columns,
        })
    }

    /// Takes the hidden columns through an operator whose `columns` are the `kept` ones and then some more.
    fn widened(
        self,
        mut kept: Vec<usize>,
        mut columns: Vec<Column>,
        operator: impl FnOnce(Self, Vec<usize>, Vec<Column>) -> Plan,
    ) -> Self {
        let (mut times, all, width) = (self.times_at(&kept), self.plan.columns().into_owned(), kept.len());
        times.resize(columns.len(), Time::Plain);
        kept.extend(self.times.len()..all.len());
        columns.splice(width..width, all[self.times.len()..].iter().cloned());
        let (hidden, updater, may_be_late) = (width..kept.len(), self.updater, self.may_be_late);
        Self { plan: moved_last(operator(self, kept, columns), hidden), times, updater, may_be_late }
    }

    /// Adds a column with the present time, which from here on is the one that the watermark is for.
    fn clocked(self) -> (Self, Expr) {
        let mut rows = self.without_lateness();
        let (width, all) = (rows.times.len(), rows.plan.width());
        let now = Column::new("$now", Type::TimestampLtz(3), false);
        rows.times.iter_mut().filter(|time| **time != Time::Processing).for_each(|time| *time = Time::Plain);
        rows.times.push(Time::Event);
        let plan = moved_last(Stream::new(StreamStep::Clock).after(rows.plan, all, [now.clone()]), width..all);
        (Self { plan, ..rows }, Expr::column(width, &now))
    }

    fn into_input_of(self, mut stream: Stream) -> Plan {
        stream.marks = Marks { is_zoned: stream.marks.is_zoned, ..self.marks() };
        Plan::Stream { input: Box::new(self.plan), stream: Box::new(stream) }
    }

    /// `what` needs rows that are never taken back.
    fn require_insertions(&self, what: &str) -> Result<()> {
        self.updater.map_or(Ok(()), |updater| {
            Err(Error::sql(format!("{what} takes no updates, but {updater} below it gives some")))
        })
    }
}

fn moved_last(plan: Plan, columns: std::ops::Range<usize>) -> Plan {
    if columns.is_empty() {
        return plan;
    }
    let mut all = Expr::columns(&plan.columns());
    all[columns.start..].rotate_left(columns.len());
    plan.project(all.into_iter().map(named))
}

/// A call in the expression that may give something else for the same row later.
#[recursive]
fn varying_call(expr: &Expr) -> Option<&Expr> {
    let own = expr.kind.own_properties();
    let body = if let ExprKind::Inlined { body, .. } = &expr.kind { Some(body) } else { None };
    match () {
        () if expr.properties.deterministic && expr.properties.foldable => None,
        // Only the built-ins that tell the time are deterministic without being foldable.
        () if !own.deterministic || !own.foldable && expr.builtin_name().is_some() => Some(expr),
        () => expr.args.iter().chain(body).find_map(varying_call),
    }
}

/// The error for a time that no operator can wait for.
fn no_time(what: &str, time: &Expr) -> Error {
    Error::sql(format!(
        "on a stream, {what} needs a column that a WATERMARK is for, or PROCTIME(), which {time} isn't; a computation, \
         GROUP BY, a join without bounds in time or a Top-N of a union makes a plain value of such a column"
    ))
}
