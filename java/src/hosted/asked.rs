//! A lookup function or an asynchronous scalar one, as a source of answers.
//!
//! Keys cross on the instance's channel, whose replies bring back the answers that are ready. For an asynchronous
//! function, a thread of ours waits on a second channel for the others.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use arrow_array::cast::AsArray;
use sqlc_runtime::execution::Canceller;
use sqlc_runtime::function::{BatchInstance, FunctionContext};
use sqlc_runtime::lookup::{self, Lookup, LookupInstance, LookupPolicy, Reply, Rows};
use sqlc_runtime::{Error, Result, Value, layout, lock};

use super::channel::{Channel, Handle};
use super::instance::Opened;
use super::message::{Reader, malformed};
use super::site::Site;
use super::workspace::Request;

/// How many keys one request offers. A slow function takes few of them, and the others cross again.
const MOST_KEYS: usize = 1024;

#[derive(Clone)]
pub(crate) struct Asked {
    pub site: Arc<Site>,
    pub(super) description: String,
    pub(super) is_async: bool,
    /// None for a scalar function.
    pub(super) table: Option<(Vec<usize>, LookupPolicy)>,
}

impl Asked {
    pub fn function(site: Arc<Site>, class: &str) -> Self {
        Self { site, description: format!("{class} on the JVM"), is_async: true, table: None }
    }
}

impl Lookup for Asked {
    fn describe(&self) -> String {
        self.description.clone()
    }

    fn key_columns(&self) -> Vec<usize> {
        self.table.iter().flat_map(|(keys, _)| keys.clone()).collect()
    }

    fn is_async(&self) -> bool {
        self.is_async
    }

    fn policy(&self) -> Option<LookupPolicy> {
        self.table.as_ref().map(|(_, policy)| *policy)
    }

    fn open(&self, job: &FunctionContext, canceller: &Canceller) -> Result<Box<dyn LookupInstance>> {
        let opened = Opened::new(&self.site, job, canceller)?;
        let arrivals = Arc::new(Arrivals { asked: self.clone(), waiting: Mutex::new(Ok(BTreeMap::new())) });
        let mut instance = Instance { opened, arrivals, answers: None, next_ticket: 0 };
        instance.serve(canceller).inspect_err(|_| _ = instance.close())?;
        Ok(Box::new(instance))
    }
}

/// Where answers arrive.
struct Arrivals {
    asked: Asked,
    /// The requests under way by their tickets, or why no more answers will come.
    waiting: Mutex<Result<BTreeMap<u64, Reply>>>,
}

impl Arrivals {
    /// Reads what `sqlc.host.Answers` writes.
    fn deliver(&self, message: &mut Reader) -> Result<()> {
        let (ty, count) = (self.asked.site.result.ty, message.count()?);
        let array = message.column(ty, count)?;
        let columns: Vec<_> = match array.as_struct_opt().zip(ty.fields()).filter(|_| self.asked.table.is_some()) {
            Some((rows, fields)) => rows.columns().iter().zip(fields.iter().map(|field| field.ty)).collect(),
            None => vec![(&array, ty)],
        };
        let mut rows =
            (0..count).map(|row| columns.iter().map(|(array, ty)| layout::value_at(array, *ty, row)).collect());
        for _ in 0..message.count()? {
            let ticket = message.long()?.cast_unsigned();
            let answer = match usize::try_from(message.int()?) {
                Ok(length) => Some(rows.by_ref().take(length).collect::<Rows>())
                    .filter(|own| own.len() == length)
                    .map(Ok)
                    .ok_or_else(malformed)?,
                Err(_) => Err(Error::data(message.text()?)),
            };
            if let Some(reply) = self.take(ticket) {
                reply.send(answer);
            }
        }
        Ok(())
    }

    fn take(&self, ticket: u64) -> Option<Reply> {
        lock(&self.waiting).as_mut().ok()?.remove(&ticket)
    }

    /// Delivers the answers with this handle until it is dropped.
    fn listen(&self, mut channel: Channel, answers: u64) {
        let mut next = || {
            let mut request = Request::Await.begin();
            request.long(answers);
            let mut reply = channel.ask(request, &|_| Ok(()))?;
            if reply.flag()? { self.deliver(&mut reply).map(|()| true) } else { Ok(false) }
        };
        if let Some(Err(error)) = std::iter::repeat_with(&mut next).find(|goes_on| !matches!(goes_on, Ok(true))) {
            let waiting = std::mem::replace(&mut *lock(&self.waiting), Err(error.clone()));
            waiting.into_iter().flatten().for_each(|(_, reply)| reply.send(Err(error.clone())));
        }
    }
}

struct Instance {
    opened: Opened,
    arrivals: Arc<Arrivals>,
    /// Its `sqlc.host.Answers`.
    answers: Option<Handle>,
    next_ticket: u64,
}

impl Instance {
    fn serve(&mut self, canceller: &Canceller) -> Result<()> {
        let (arrivals, answers, mut request) =
            (self.arrivals.clone(), self.answers.insert(Handle::new()).0, Request::Serve.begin());
        request.long(arrivals.asked.site.handle.0).long(answers);
        self.opened.request(request)?;
        if arrivals.asked.is_async {
            let channel = arrivals.asked.site.workspace.converse(&|_| canceller.check())?;
            std::thread::Builder::new().name("sqlc-answers".into()).spawn(move || arrivals.listen(channel, answers))?;
        }
        Ok(())
    }

    fn offer(&mut self, requests: &mut VecDeque<lookup::Request>) -> Result<()> {
        let (first, count, mut message) = (self.next_ticket, requests.len().min(MOST_KEYS), Request::Ask.begin());
        // No accumulators go with these calls.
        message.long(first).count(count).count(0);
        for (index, argument) in self.arrivals.asked.site.arguments.iter().enumerate() {
            let values = requests.range(..count).map(|request| &request.key[index]);
            message.column(&layout::array_of(values, argument.ty), argument.ty);
        }
        let keys = self.expect(requests.drain(..count))?;
        let mut reply = self.opened.request(message)?;
        for (index, key) in keys.into_iter().enumerate().skip(reply.count()?).rev() {
            if let Some(reply) = self.arrivals.take(first + index as u64) {
                requests.push_front(lookup::Request { key, reply });
            }
        }
        self.arrivals.deliver(&mut reply)
    }

    /// Gives the requests their tickets before they cross, since an answer may overtake the reply.
    fn expect(&mut self, requests: impl Iterator<Item = lookup::Request>) -> Result<Vec<Arc<[Value]>>> {
        let (mut waiting, now) = (lock(&self.arrivals.waiting), Instant::now());
        let waiting = waiting.as_mut().map_err(|error| error.clone())?;
        // A future may never be completed.
        while let Some(oldest) = waiting.first_entry().filter(|own| own.get().deadline().is_some_and(|own| own < now)) {
            oldest.remove();
        }
        let keys = requests.map(|lookup::Request { key, reply }| {
            waiting.insert(self.next_ticket, reply);
            self.next_ticket += 1;
            key
        });
        Ok(keys.collect())
    }
}

impl LookupInstance for Instance {
    fn start(&mut self, requests: &mut VecDeque<lookup::Request>) -> Result<()> {
        self.offer(requests)
    }

    fn close(&mut self) -> Result<()> {
        self.answers = None;
        self.opened.close()
    }

    fn metrics(&self) -> Vec<(String, i64)> {
        self.opened.metrics()
    }
}
