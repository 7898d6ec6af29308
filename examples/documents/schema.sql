-- A folder's parent is another folder, or its tenant.
create table folders (
  id text primary key,
  tenant text not null,
  parent text not null,
  name text not null,
  unique (parent, name)
);

create table documents (
  id text primary key,
  tenant text not null,
  folder text not null references folders,
  title text not null,
  body text not null,
  embedding vector(64) not null
);

create index on documents (tenant, title, id);
create index on documents (folder);
create index on documents using hnsw (embedding vector_cosine_ops);
