create table if not exists organisation (
  id varchar(36) primary key,
  plan varchar(20) not null,
  signed_up timestamp with time zone default current_timestamp not null
);

create table if not exists api_user (
  key_digest binary(32) primary key,
  organisation_id varchar(36) not null references organisation
);
