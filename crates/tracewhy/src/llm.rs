//! The LLM that a user names, and asking it.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;
use tracewhy_blame::Question;
use tracewhy_llm::{Client, Endpoint, Key, Message, Protocol, Request, Tokens};
use tracewhy_workflow::Adviser;

use crate::Error;

/// How often a reply that fails its check is asked for.
const TRIES: u32 = 3;

/// An endpoint and a model. Nothing else is ever contacted, and its key is never shown or stored.
///
/// Requests block the calling thread, so async code should make them in `spawn_blocking`.
#[derive(Debug, Clone)]
pub struct Llm {
    endpoint: Endpoint,
    options: tracewhy_llm::Options,
}

impl Llm {
    /// The protocol is inferred from the URL.
    pub fn new(url: &str, model: &str) -> Self {
        Self {
            endpoint: Endpoint::new(url, model),
            options: tracewhy_llm::Options::default(),
        }
    }

    /// With an API key.
    pub fn key(mut self, key: &str) -> Self {
        self.endpoint.key = Some(Key::new(key));
        self
    }

    /// With a protocol that the URL does not show.
    pub fn protocol(mut self, protocol: Protocol) -> Self {
        self.endpoint.protocol = Some(protocol);
        self
    }

    /// With replies kept in a folder, so that the same request is not paid for twice.
    pub fn cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.options.cache = Some(folder.into());
        self
    }

    /// With a limit on one attempt.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.timeout = timeout;
        self
    }

    pub(crate) fn model(&self) -> &str {
        &self.endpoint.model
    }

    pub(crate) fn connect(&self) -> Result<Asker, Error> {
        let client = Client::new(&self.endpoint, self.options.clone()).map_err(Error::asking)?;
        Ok(Asker {
            client,
            outage: None,
        })
    }
}

pub(crate) struct Asker {
    pub client: Client,
    /// Once the endpoint itself has failed, it is not tried again for every further run.
    outage: Option<String>,
}

impl Asker {
    /// A checked answer with the tokens that it took, or why there is none.
    pub(crate) fn ask<T>(
        &mut self,
        question: &Question,
        check: impl Fn(&Value) -> Result<T, String>,
    ) -> Result<(T, Tokens), String> {
        tracewhy_model::interrupt::checkpoint();
        if let Some(outage) = &self.outage {
            return Err(outage.clone());
        }
        let prompt = &question.prompt;
        let mut request =
            Request::new([Message::system(&prompt.system), Message::user(&prompt.user)]);
        request.schema = Some(question.schema.clone());
        let before = self.client.usage();
        let answer = self.client.ask_checked(&request, TRIES, check);
        let after = self.client.usage();
        let mut tokens = Tokens::default();
        tokens.input = after.tokens.input - before.tokens.input;
        tokens.output = after.tokens.output - before.tokens.output;
        answer.map(|answer| (answer, tokens)).map_err(|error| {
            let hint = error.hint().map(|hint| format!(" ({hint})"));
            let message = format!("{error}{}", hint.unwrap_or_default());
            let is_down = after.replies == before.replies && !error.is_bad_input();
            self.outage = is_down.then(|| message.clone());
            message
        })
    }
}

impl Adviser for Asker {
    type Error = Error;

    fn ask<T>(
        &self,
        instructions: &str,
        input: &Value,
        schema: Value,
        check: impl Fn(&Value) -> Result<T, String>,
    ) -> Result<Result<T, String>, Error> {
        tracewhy_model::interrupt::checkpoint();
        let mut request = Request::new([
            Message::system(instructions),
            Message::user(input.to_string()),
        ]);
        request.schema = Some(schema);
        match self.client.ask_checked(&request, TRIES, check) {
            Ok(answer) => Ok(Ok(answer)),
            Err(tracewhy_llm::Error::BadReply { complaint, .. }) => Ok(Err(complaint)),
            Err(error) => Err(Error::asking(error)),
        }
    }
}
