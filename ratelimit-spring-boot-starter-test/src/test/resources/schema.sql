create table customer (id varchar(40) primary key, plan varchar(40));
