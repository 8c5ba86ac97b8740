//! The Model Context Protocol, on standard input and output.

use std::io;
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tracewhy_io::mask::{mask, mask_value};
use tracewhy_llm::Tool;

/// Tools that only read.
pub(super) trait Toolbox: Send + Sync + 'static {
    /// What a model should know before it calls any.
    fn instructions(&self) -> String;
    /// The tools.
    fn tools(&self) -> Vec<Tool>;
    /// A JSON object, or an error in words that the model can act on. It may block.
    fn call(&self, tool: &str, arguments: Value) -> Result<Value, String>;
}

struct Server<T>(Arc<T>);

/// Serves until the client closes standard input.
pub(super) fn serve(toolbox: impl Toolbox) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    let served = runtime.block_on(async {
        match Server(Arc::new(toolbox))
            .serve(rmcp::transport::stdio())
            .await
        {
            Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::new(
                io::ErrorKind::InvalidData,
                error.to_string(),
            )),
        }
    });
    // Nobody is left to wait for a call that is still running.
    runtime.shutdown_background();
    served
}

impl<T: Toolbox> ServerHandler for Server<T> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("tracewhy", env!("CARGO_PKG_VERSION")))
            .with_instructions(mask(&self.0.instructions()))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let listed = self.0.tools().into_iter().map(|tool| {
            let schema = tool.parameters.as_object().cloned().unwrap_or_default();
            let harmless = ToolAnnotations::new().read_only(true).open_world(false);
            rmcp::model::Tool::new(tool.name, tool.description, schema).with_annotations(harmless)
        });
        Ok(ListToolsResult::with_all_items(listed.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if self.0.tools().iter().all(|tool| tool.name != request.name) {
            let message = format!("there is no tool `{}`", mask(&request.name));
            return Err(ErrorData::invalid_params(message, None));
        }
        let (toolbox, arguments) = (self.0.clone(), request.arguments.unwrap_or_default());
        let call = move || toolbox.call(&request.name, arguments.into());
        let bug =
            |_| Err("tracewhy failed; this is a bug, and not a fault of the input".to_owned());
        Ok(
            match tokio::task::spawn_blocking(call).await.unwrap_or_else(bug) {
                Ok(mut document) => {
                    mask_value(&mut document);
                    CallToolResult::structured(document)
                }
                Err(error) => CallToolResult::error(vec![ContentBlock::text(mask(&error))]),
            }
            .into(),
        )
    }
}
