//! The Model Context Protocol on standard input and output: read files to a budget, and look closer at a passage.

mod expand;
mod history;
mod passages;
mod roots;
mod stdio;
mod tools;

use std::io;
use std::sync::Arc;

use gistr_api::stop::{self, CancelOnDrop};
use gistr_api::{ApiError, Kind, options};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

pub use self::roots::Roots;
use self::tools::{Reply, Tools};
use crate::{ModelRegistry, STACK_BYTES};

/// The options in the tool's schema. An agent may give the others too.
const LISTED_OPTIONS: [&str; 11] = [
    "query",
    "min_relevance",
    "unit",
    "method",
    "keep",
    "prefer",
    "section",
    "each",
    "pages",
    "input_format",
    "tokenizer",
];

/// Serves one client until it closes standard input.
pub fn serve(registry: ModelRegistry, roots: Roots) -> io::Result<()> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().thread_stack_size(STACK_BYTES).build()?;
    let handler = Handler(Arc::new(Tools::new(registry, roots)));
    let (near, far) = tokio::io::duplex(64 << 10);
    let serving = async {
        match handler.serve(near).await {
            Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        }
    };
    let outcome = runtime.block_on(async {
        // A client that stops reading has left, which is no error.
        tokio::join!(serving, stdio::relay(far)).0
    });
    runtime.shutdown_background();
    outcome
}

struct Handler(Arc<Tools>);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let instructions = format!(
            "Use summarize to read a long file or a folder within a budget of tokens, best with a query. Then use expand \
             to read around any passage that it gave. Only these folders can be read: {}",
            self.0.roots
        );
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("gistr", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(vec![describe_summarize(&self.0.registry), describe_expand()]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool: fn(&Tools, options::Keys) -> Result<Reply, ApiError> = match &*request.name {
            "summarize" => Tools::summarize,
            "expand" => Tools::expand,
            _ => {
                return Err(ErrorData::invalid_params(
                    "unknown tool; the tools are summarize and expand",
                    None,
                ));
            }
        };
        let cancel_guard = CancelOnDrop::default();
        let (tools, flag, arguments) =
            (Arc::clone(&self.0), cancel_guard.flag(), request.arguments.unwrap_or_default());
        let task = tokio::task::spawn_blocking(move || stop::run(&flag, || tool(&tools, arguments)));
        let reply = tokio::select! {
            reply = task => reply.map_err(|error| ErrorData::internal_error(error.to_string(), None))?,
            () = context.ct.cancelled() => Err(ApiError::new(Kind::Stopped, "it was stopped")),
        };
        // A failure is a result, so that the agent reads the cause and can try again.
        Ok(CallToolResponse::Complete(match reply {
            Ok(Reply::Text(text)) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Ok(Reply::Json(value)) => CallToolResult::structured(value),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.message.with_keys())]),
        }))
    }
}

fn describe_summarize(registry: &ModelRegistry) -> Tool {
    let mut properties = json!({
        "path": {"type": "string", "description": "A file or folder: absolute, or from a root folder."},
        "paths": {"type": "array", "items": {"type": "string"}, "description": "Several, in place of path, under one budget."},
        "tokens": budget(tools::SUMMARY_TOKENS),
        "format": {"type": "string", "enum": ["text", "json"], "description": "json has scores and counts too, and its budget holds only for its text."},
    });
    let document = crate::openapi();
    for name in LISTED_OPTIONS {
        properties[name] = document["components"]["schemas"]["Options"]["properties"][name].clone();
    }
    let methods = registry.methods().into_iter().filter(|method| !method.needs_reference);
    properties["method"]["enum"] = methods.map(|method| method.name).collect();
    let description = "Reads a long file or a folder, and returns the passages that matter most, word for word, within a budget of \
                 tokens. Give a query in your own words; the answer says if nothing seems to match it. Each passage stands under its file's name, after \
                 [start-end] for expand. Reads code, logs, diffs, JSON, CSV, text, Markdown, HTML, PDF, DOCX, ODT, EPUB, PPTX, XLSX, notebooks, email, chats and subtitles.";
    tool("summarize", description, properties, &[])
}

fn describe_expand() -> Tool {
    let properties = json!({
        "path": {"type": "string", "description": "The file, as summarize named it."},
        "start": {"type": "integer", "minimum": 0, "description": "The passage's first number."},
        "end": {"type": "integer", "minimum": 0, "description": "Its second number."},
        "line": {"type": "integer", "minimum": 1, "description": "A line of the file, in place of start and end."},
        "end_line": {"type": "integer", "minimum": 1, "description": "The last line, if there are several."},
        "tokens": budget(tools::EXPAND_TOKENS),
    });
    let description = "Returns a passage that summarize or expand gave, with as much of the text before and after it as fits the \
                 budget, and nothing left out.";
    tool("expand", description, properties, &["path"])
}

fn budget(default: usize) -> Value {
    json!({"type": "integer", "minimum": 1, "default": default, "description": "The most tokens in the answer."})
}

fn tool(name: &'static str, description: &'static str, properties: Value, required: &[&str]) -> Tool {
    let schema = [("type", "object".into()), ("properties", properties), ("required", required.into())];
    let schema = options::Keys::from_iter(schema.map(|(key, value)| (key.to_owned(), value)));
    Tool::new(name, description, schema)
        .with_annotations(ToolAnnotations::new().read_only(true).open_world(false))
}
