# For `sayso mcp-proxy`, in front of @modelcontextprotocol/server-filesystem.
issuer: https://id.example/realms/acme
url: https://files.example/mcp
clients: [assistant]
server:
  command: mcp-server-filesystem
  args: [/srv/files]
folders:
  /srv/files/finance: ws_finance
  /srv/files/legal: ws_legal
tools:
  read_text_file: { verb: documents:read, path: path, unchecked: [head, tail] }
  read_multiple_files: { verb: documents:read, path: paths }
  list_directory: { verb: documents:read, path: path }
  write_file: { verb: documents:write, path: path, unchecked: [content] }
  move_file:
    - { verb: documents:write, path: source }
    - { verb: documents:write, path: destination }
