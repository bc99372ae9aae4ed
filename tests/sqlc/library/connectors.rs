//! A connector of the user's own.

use std::sync::{Arc, Mutex};

use sqlc::arrow_array::types::Int32Type;
use sqlc::arrow_array::{ArrayRef, ListArray, RecordBatch, StructArray};
use sqlc::connector::{
    ColumnPredicate, ColumnTest, Connector, Morsel, Scan, ScanRequest, Sink, Source, TableSpec, Writer,
};
use sqlc::{Result, Session};

use crate::fixtures::{assert_fails, batch, check, numbers, session_for};

/// One table in memory, which remembers what it was last asked for.
#[derive(Clone, Default)]
struct Shelf {
    batches: Arc<Mutex<Vec<RecordBatch>>>,
    request: Arc<Mutex<Option<ScanRequest>>>,
    estimates: Arc<Mutex<usize>>,
}

struct Staged(Shelf, Vec<RecordBatch>);

impl Connector for Shelf {
    fn source(&self, _: &TableSpec) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(self.clone()))
    }

    fn sink(&self, _: &TableSpec) -> Result<Arc<dyn Sink>> {
        Ok(Arc::new(self.clone()))
    }
}

impl Source for Shelf {
    fn describe(&self) -> String {
        "a shelf".into()
    }

    fn estimated_rows(&self) -> Option<u64> {
        *self.estimates.lock().unwrap() += 1;
        None
    }

    fn uses_predicates(&self) -> bool {
        true
    }

    fn scan(&self, request: &ScanRequest) -> Result<Scan> {
        *self.request.lock().unwrap() = Some(request.clone());
        let (batches, columns) = (self.batches.lock().unwrap().clone(), request.columns.clone());
        let morsel = move |batch: RecordBatch| Ok(Box::new([Ok(batch.project(&columns)?)].into_iter()) as Morsel);
        Ok(Box::new(batches.into_iter().map(morsel)))
    }
}

impl Sink for Shelf {
    fn describe(&self) -> String {
        "a shelf".into()
    }

    fn open(&self, overwrite: bool) -> Result<Box<dyn Writer>> {
        Ok(Box::new(Staged(self.clone(), if overwrite { Vec::new() } else { self.batches.lock().unwrap().clone() })))
    }
}

impl Writer for Staged {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.1.push(batch.clone());
        Ok(())
    }

    fn commit(self: Box<Self>) -> Result<()> {
        *self.0.batches.lock().unwrap() = self.1;
        Ok(())
    }
}

fn shelved() -> (Session, Shelf) {
    let (mut session, shelf) = (session_for(&numbers([0])), Shelf::default());
    session.register_connector("shelf", shelf.clone());
    session.execute("CREATE TABLE s (a STRING, b BIGINT, c INT) WITH ('connector' = 'shelf')").unwrap();
    session.execute("INSERT INTO s VALUES ('x', 1, 10), ('y', 2, 20)").unwrap();
    (session, shelf)
}

#[test]
fn a_source_is_told_the_columns_and_conditions_but_may_ignore_the_conditions() {
    let (mut session, shelf) = shelved();
    check(&mut session, &[("SELECT d FROM (SELECT a || '!', b, c + 1 AS d FROM s) WHERE 1 < b", "21")]);
    let request = shelf.request.lock().unwrap().take().unwrap();
    assert_eq!(request.columns, [1, 2]);
    assert_eq!(request.predicates, [ColumnPredicate { column: 1, test: ColumnTest::Above(1.into()) }]);
    check(&mut session, &[("SELECT 0 FROM s", "0 0")]);
}

#[test]
fn a_null_is_refused_where_a_nested_type_forbids_it() {
    let (mut session, shelf) = shelved();
    session.execute("CREATE TABLE n (r ROW<items ARRAY<INT NOT NULL>>) WITH ('connector' = 'shelf')").unwrap();
    let lists = [Some(vec![Some(1)]), None, Some(vec![Some(2), None])];
    let list: ArrayRef = Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists));
    let rows = batch([("r", Arc::new(StructArray::try_from(vec![("items", list)]).unwrap()))]);
    *shelf.batches.lock().unwrap() = vec![rows.slice(0, 2)];
    check(&mut session, &[("SELECT r.items[1] FROM n", "1 NULL")]);
    *shelf.batches.lock().unwrap() = vec![rows];
    assert_fails(session.execute("SELECT r.items[1] FROM n"), "column 'r.items[]' is NOT NULL, but holds a NULL");
}

#[test]
fn an_insert_commits_only_when_its_run_finishes() {
    let (mut session, _) = shelved();
    let insert = session.prepare("INSERT OVERWRITE s (b) SELECT 6 / x FROM t").unwrap();
    let [mut dropped, mut failed, mut cancelled, mut finished] = [(); 4].map(|()| insert.start().unwrap());
    for run in [&mut dropped, &mut failed, &mut cancelled, &mut finished] {
        assert_eq!(run.push_collect("t", &numbers([2])).unwrap(), []);
    }
    drop(dropped);
    assert_fails(failed.push_collect("t", &numbers([0])), "division by zero");
    assert_fails(failed.collect(), "division by zero");
    cancelled.canceller().cancel();
    assert_fails(cancelled.collect(), "cancelled");
    check(&mut session, &[("SELECT b FROM s", "1 2")]);
    finished.collect().unwrap();
    check(&mut session, &[("TABLE s", "NULL|3|NULL")]);
}

#[test]
fn a_source_is_asked_for_its_size_once_for_each_use() {
    let (session, shelf) = shelved();
    session.prepare("SELECT * FROM s AS one NATURAL JOIN s AS other").unwrap();
    assert_eq!(*shelf.estimates.lock().unwrap(), 2);
}
