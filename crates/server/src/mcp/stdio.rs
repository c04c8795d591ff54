//! Carries lines between standard input and output and the MCP library. That library ignores a line that is not JSON, and
//! its sender would wait for ever, so such a line gets JSON-RPC's parse error here.

use std::io;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, stdin, stdout};
use tokio::sync::Mutex;

const PARSE_ERROR: i32 = -32700;

/// Runs until the library, at the other end of `library`, has closed it.
pub(super) async fn relay(library: DuplexStream) -> io::Result<()> {
    let (from_library, mut to_library) = tokio::io::split(library);
    let output = Mutex::new(stdout());
    let send = async |line: &[u8]| {
        let mut output = output.lock().await;
        output.write_all(&[line, b"\n"].concat()).await?;
        output.flush().await
    };
    let requests = async {
        let mut lines = BufReader::new(stdin()).split(b'\n');
        while let Some(line) = lines.next_segment().await? {
            let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&line).trim_ascii();
            match serde_json::from_slice::<Value>(line) {
                _ if line.is_empty() => {}
                Ok(_) => to_library.write_all(&[line, b"\n"].concat()).await?,
                Err(cause) => {
                    let error =
                        json!({"code": PARSE_ERROR, "message": format!("the line is not JSON: {cause}")});
                    send(json!({"jsonrpc": "2.0", "id": null, "error": error}).to_string().as_bytes())
                        .await?;
                }
            }
        }
        to_library.shutdown().await?;
        std::future::pending().await
    };
    let replies = async {
        let mut lines = BufReader::new(from_library).split(b'\n');
        while let Some(line) = lines.next_segment().await? {
            send(&line).await?;
        }
        Ok(())
    };
    tokio::select! {
        outcome = requests => outcome,
        outcome = replies => outcome,
    }
}
