CREATE SCHEMA worldmesh;
CREATE TABLE worldmesh.accounts (
    id bigint NOT NULL,
    origin text NOT NULL,
    key text NOT NULL,
    name text NOT NULL,
    password text,
    is_game_master bigint NOT NULL,
    is_allowed bigint NOT NULL,
    banned_until bigint,
    ban_reason text NOT NULL,
    generation bigint NOT NULL
);
CREATE TABLE worldmesh.assets (
    name text NOT NULL,
    content text NOT NULL
);
CREATE TABLE worldmesh.bodies (
    id bigint NOT NULL,
    standing_in bigint,
    kind text NOT NULL,
    space text NOT NULL,
    epoch_term bigint NOT NULL,
    epoch_counter bigint NOT NULL,
    incarnation bigint NOT NULL,
    is_born bigint NOT NULL,
    post bigint,
    x bigint NOT NULL,
    y bigint NOT NULL,
    z bigint NOT NULL,
    yaw bigint NOT NULL,
    random bigint NOT NULL,
    timers text NOT NULL,
    watch_radius bigint,
    view_radius bigint,
    version bigint NOT NULL,
    fields bytea NOT NULL
);
CREATE TABLE worldmesh.characters (
    id bigint NOT NULL,
    account bigint NOT NULL,
    place bigint NOT NULL,
    name text NOT NULL,
    key text
);
CREATE TABLE worldmesh.cluster (
    id bigint NOT NULL,
    reign bigint NOT NULL,
    leader text,
    renewed_at bigint NOT NULL,
    "time" bigint NOT NULL,
    state text NOT NULL,
    running text,
    CONSTRAINT cluster_id_check CHECK ((id = 0))
);
CREATE TABLE worldmesh.format (
    version bigint NOT NULL
);
CREATE TABLE worldmesh.mail (
    sequence bigint NOT NULL,
    key bytea NOT NULL,
    sender bigint NOT NULL,
    addressee bigint NOT NULL,
    shard bigint NOT NULL,
    is_for_body bigint NOT NULL,
    is_set_aside bigint DEFAULT 0 NOT NULL,
    message bytea NOT NULL
);
CREATE SEQUENCE worldmesh.mail_sequence_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE worldmesh.mail_sequence_seq OWNED BY worldmesh.mail.sequence;
CREATE TABLE worldmesh.parties (
    sequence bigint NOT NULL,
    entity bigint NOT NULL,
    object_server bigint NOT NULL,
    before bytea NOT NULL,
    after bytea NOT NULL
);
CREATE TABLE worldmesh.records (
    id bigint NOT NULL,
    revision bigint NOT NULL,
    version bigint NOT NULL,
    fields bytea NOT NULL
);
CREATE TABLE worldmesh.shards (
    shard bigint NOT NULL,
    term bigint NOT NULL
);
CREATE TABLE worldmesh.spent_posts (
    shard bigint NOT NULL,
    post bigint NOT NULL
);
CREATE TABLE worldmesh.standbys (
    candidate text NOT NULL,
    seen_at bigint NOT NULL
);
CREATE TABLE worldmesh.transactions (
    sequence bigint NOT NULL,
    entity bigint NOT NULL,
    hook text NOT NULL,
    request bytea NOT NULL,
    tick bigint NOT NULL,
    input bytea,
    sender bigint
);
CREATE SEQUENCE worldmesh.transactions_sequence_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE worldmesh.transactions_sequence_seq OWNED BY worldmesh.transactions.sequence;
ALTER TABLE ONLY worldmesh.mail ALTER COLUMN sequence SET DEFAULT nextval('worldmesh.mail_sequence_seq'::regclass);
ALTER TABLE ONLY worldmesh.transactions ALTER COLUMN sequence SET DEFAULT nextval('worldmesh.transactions_sequence_seq'::regclass);
INSERT INTO worldmesh.accounts VALUES (5, 'password', 'ann', 'Ann', '$argon2id$...', 1, 0, 9223372036854775807, '''; --', 3);
INSERT INTO worldmesh.bodies VALUES (1, NULL, 'player', 'harbour', 2, 40, 3, 1, NULL, -5, 2147483647, 77, 65535, -2, '[{"name":"rot","ticks_left":19}]', NULL, 512, 4, '\x81a4676f6c6407');
INSERT INTO worldmesh.bodies VALUES (-1, 123, 'player', 'harbour', 2, 40, 3, 1, -2, -5, 2147483647, 77, 65535, -2, '[{"name":"rot","ticks_left":19}]', NULL, 512, 4, '\x81a4676f6c6407');
INSERT INTO worldmesh.characters VALUES (1, 5, 0, 'Zoë', 'zoë');
INSERT INTO worldmesh.cluster VALUES (0, 1, NULL, 1798212712545, 123456, '{"last_id":9,"last_space":1,"founding":1}', NULL);
INSERT INTO worldmesh.format VALUES (1);
INSERT INTO worldmesh.mail VALUES (1, '\x00000000000000000000000000000001', -1, 1, 229, 0, 0, '\x01');
INSERT INTO worldmesh.mail VALUES (2, '\x00000000000000000000000000000002', -1, 1, 229, 1, 0, '\x02');
INSERT INTO worldmesh.parties VALUES (1, 1, 3, '\x80', '\x81a4676f6c6409');
INSERT INTO worldmesh.parties VALUES (1, 2, 3, '\x80', '\x81a4676f6c6409');
INSERT INTO worldmesh.records VALUES (1, 1, 4, '\x81a4676f6c6409');
INSERT INTO worldmesh.records VALUES (2, 1, 4, '\x81a4676f6c6409');
INSERT INTO worldmesh.shards VALUES (0, 2);
INSERT INTO worldmesh.shards VALUES (1, 2);
INSERT INTO worldmesh.shards VALUES (2, 2);
INSERT INTO worldmesh.shards VALUES (3, 2);
INSERT INTO worldmesh.shards VALUES (4, 2);
INSERT INTO worldmesh.shards VALUES (5, 2);
INSERT INTO worldmesh.shards VALUES (6, 2);
INSERT INTO worldmesh.shards VALUES (7, 2);
INSERT INTO worldmesh.shards VALUES (8, 2);
INSERT INTO worldmesh.shards VALUES (9, 2);
INSERT INTO worldmesh.shards VALUES (10, 2);
INSERT INTO worldmesh.shards VALUES (11, 2);
INSERT INTO worldmesh.shards VALUES (12, 2);
INSERT INTO worldmesh.shards VALUES (13, 2);
INSERT INTO worldmesh.shards VALUES (14, 2);
INSERT INTO worldmesh.shards VALUES (15, 2);
INSERT INTO worldmesh.shards VALUES (16, 2);
INSERT INTO worldmesh.shards VALUES (17, 2);
INSERT INTO worldmesh.shards VALUES (18, 2);
INSERT INTO worldmesh.shards VALUES (19, 2);
INSERT INTO worldmesh.shards VALUES (20, 2);
INSERT INTO worldmesh.shards VALUES (21, 2);
INSERT INTO worldmesh.shards VALUES (22, 2);
INSERT INTO worldmesh.shards VALUES (23, 2);
INSERT INTO worldmesh.shards VALUES (24, 2);
INSERT INTO worldmesh.shards VALUES (25, 2);
INSERT INTO worldmesh.shards VALUES (26, 2);
INSERT INTO worldmesh.shards VALUES (27, 2);
INSERT INTO worldmesh.shards VALUES (28, 2);
INSERT INTO worldmesh.shards VALUES (29, 2);
INSERT INTO worldmesh.shards VALUES (30, 2);
INSERT INTO worldmesh.shards VALUES (31, 2);
INSERT INTO worldmesh.shards VALUES (32, 2);
INSERT INTO worldmesh.shards VALUES (33, 2);
INSERT INTO worldmesh.shards VALUES (34, 2);
INSERT INTO worldmesh.shards VALUES (35, 2);
INSERT INTO worldmesh.shards VALUES (36, 2);
INSERT INTO worldmesh.shards VALUES (37, 2);
INSERT INTO worldmesh.shards VALUES (38, 2);
INSERT INTO worldmesh.shards VALUES (39, 2);
INSERT INTO worldmesh.shards VALUES (40, 2);
INSERT INTO worldmesh.shards VALUES (41, 2);
INSERT INTO worldmesh.shards VALUES (42, 2);
INSERT INTO worldmesh.shards VALUES (43, 2);
INSERT INTO worldmesh.shards VALUES (44, 2);
INSERT INTO worldmesh.shards VALUES (45, 2);
INSERT INTO worldmesh.shards VALUES (46, 2);
INSERT INTO worldmesh.shards VALUES (47, 2);
INSERT INTO worldmesh.shards VALUES (48, 2);
INSERT INTO worldmesh.shards VALUES (49, 2);
INSERT INTO worldmesh.shards VALUES (50, 2);
INSERT INTO worldmesh.shards VALUES (51, 2);
INSERT INTO worldmesh.shards VALUES (52, 2);
INSERT INTO worldmesh.shards VALUES (53, 2);
INSERT INTO worldmesh.shards VALUES (54, 2);
INSERT INTO worldmesh.shards VALUES (55, 2);
INSERT INTO worldmesh.shards VALUES (56, 2);
INSERT INTO worldmesh.shards VALUES (57, 2);
INSERT INTO worldmesh.shards VALUES (58, 2);
INSERT INTO worldmesh.shards VALUES (59, 2);
INSERT INTO worldmesh.shards VALUES (60, 2);
INSERT INTO worldmesh.shards VALUES (61, 2);
INSERT INTO worldmesh.shards VALUES (62, 2);
INSERT INTO worldmesh.shards VALUES (63, 2);
INSERT INTO worldmesh.shards VALUES (64, 2);
INSERT INTO worldmesh.shards VALUES (65, 2);
INSERT INTO worldmesh.shards VALUES (66, 2);
INSERT INTO worldmesh.shards VALUES (67, 2);
INSERT INTO worldmesh.shards VALUES (68, 2);
INSERT INTO worldmesh.shards VALUES (69, 2);
INSERT INTO worldmesh.shards VALUES (70, 2);
INSERT INTO worldmesh.shards VALUES (71, 2);
INSERT INTO worldmesh.shards VALUES (72, 2);
INSERT INTO worldmesh.shards VALUES (73, 2);
INSERT INTO worldmesh.shards VALUES (74, 2);
INSERT INTO worldmesh.shards VALUES (75, 2);
INSERT INTO worldmesh.shards VALUES (76, 2);
INSERT INTO worldmesh.shards VALUES (77, 2);
INSERT INTO worldmesh.shards VALUES (78, 2);
INSERT INTO worldmesh.shards VALUES (79, 2);
INSERT INTO worldmesh.shards VALUES (80, 2);
INSERT INTO worldmesh.shards VALUES (81, 2);
INSERT INTO worldmesh.shards VALUES (82, 2);
INSERT INTO worldmesh.shards VALUES (83, 2);
INSERT INTO worldmesh.shards VALUES (84, 2);
INSERT INTO worldmesh.shards VALUES (85, 2);
INSERT INTO worldmesh.shards VALUES (86, 2);
INSERT INTO worldmesh.shards VALUES (87, 2);
INSERT INTO worldmesh.shards VALUES (88, 2);
INSERT INTO worldmesh.shards VALUES (89, 2);
INSERT INTO worldmesh.shards VALUES (90, 2);
INSERT INTO worldmesh.shards VALUES (91, 2);
INSERT INTO worldmesh.shards VALUES (92, 2);
INSERT INTO worldmesh.shards VALUES (93, 2);
INSERT INTO worldmesh.shards VALUES (94, 2);
INSERT INTO worldmesh.shards VALUES (95, 2);
INSERT INTO worldmesh.shards VALUES (96, 2);
INSERT INTO worldmesh.shards VALUES (97, 2);
INSERT INTO worldmesh.shards VALUES (98, 2);
INSERT INTO worldmesh.shards VALUES (99, 2);
INSERT INTO worldmesh.shards VALUES (100, 2);
INSERT INTO worldmesh.shards VALUES (101, 2);
INSERT INTO worldmesh.shards VALUES (102, 2);
INSERT INTO worldmesh.shards VALUES (103, 2);
INSERT INTO worldmesh.shards VALUES (104, 2);
INSERT INTO worldmesh.shards VALUES (105, 2);
INSERT INTO worldmesh.shards VALUES (106, 2);
INSERT INTO worldmesh.shards VALUES (107, 2);
INSERT INTO worldmesh.shards VALUES (108, 2);
INSERT INTO worldmesh.shards VALUES (109, 2);
INSERT INTO worldmesh.shards VALUES (110, 2);
INSERT INTO worldmesh.shards VALUES (111, 2);
INSERT INTO worldmesh.shards VALUES (112, 2);
INSERT INTO worldmesh.shards VALUES (113, 2);
INSERT INTO worldmesh.shards VALUES (114, 2);
INSERT INTO worldmesh.shards VALUES (115, 2);
INSERT INTO worldmesh.shards VALUES (116, 2);
INSERT INTO worldmesh.shards VALUES (117, 2);
INSERT INTO worldmesh.shards VALUES (118, 2);
INSERT INTO worldmesh.shards VALUES (119, 2);
INSERT INTO worldmesh.shards VALUES (120, 2);
INSERT INTO worldmesh.shards VALUES (121, 2);
INSERT INTO worldmesh.shards VALUES (122, 2);
INSERT INTO worldmesh.shards VALUES (123, 2);
INSERT INTO worldmesh.shards VALUES (124, 2);
INSERT INTO worldmesh.shards VALUES (125, 2);
INSERT INTO worldmesh.shards VALUES (126, 2);
INSERT INTO worldmesh.shards VALUES (127, 2);
INSERT INTO worldmesh.shards VALUES (128, 2);
INSERT INTO worldmesh.shards VALUES (129, 2);
INSERT INTO worldmesh.shards VALUES (130, 2);
INSERT INTO worldmesh.shards VALUES (131, 2);
INSERT INTO worldmesh.shards VALUES (132, 2);
INSERT INTO worldmesh.shards VALUES (133, 2);
INSERT INTO worldmesh.shards VALUES (134, 2);
INSERT INTO worldmesh.shards VALUES (135, 2);
INSERT INTO worldmesh.shards VALUES (136, 2);
INSERT INTO worldmesh.shards VALUES (137, 2);
INSERT INTO worldmesh.shards VALUES (138, 2);
INSERT INTO worldmesh.shards VALUES (139, 2);
INSERT INTO worldmesh.shards VALUES (140, 2);
INSERT INTO worldmesh.shards VALUES (141, 2);
INSERT INTO worldmesh.shards VALUES (142, 2);
INSERT INTO worldmesh.shards VALUES (143, 2);
INSERT INTO worldmesh.shards VALUES (144, 2);
INSERT INTO worldmesh.shards VALUES (145, 2);
INSERT INTO worldmesh.shards VALUES (146, 2);
INSERT INTO worldmesh.shards VALUES (147, 2);
INSERT INTO worldmesh.shards VALUES (148, 2);
INSERT INTO worldmesh.shards VALUES (149, 2);
INSERT INTO worldmesh.shards VALUES (150, 2);
INSERT INTO worldmesh.shards VALUES (151, 2);
INSERT INTO worldmesh.shards VALUES (152, 2);
INSERT INTO worldmesh.shards VALUES (153, 2);
INSERT INTO worldmesh.shards VALUES (154, 2);
INSERT INTO worldmesh.shards VALUES (155, 2);
INSERT INTO worldmesh.shards VALUES (156, 2);
INSERT INTO worldmesh.shards VALUES (157, 2);
INSERT INTO worldmesh.shards VALUES (158, 2);
INSERT INTO worldmesh.shards VALUES (159, 2);
INSERT INTO worldmesh.shards VALUES (160, 2);
INSERT INTO worldmesh.shards VALUES (161, 2);
INSERT INTO worldmesh.shards VALUES (162, 2);
INSERT INTO worldmesh.shards VALUES (163, 2);
INSERT INTO worldmesh.shards VALUES (164, 2);
INSERT INTO worldmesh.shards VALUES (165, 2);
INSERT INTO worldmesh.shards VALUES (166, 2);
INSERT INTO worldmesh.shards VALUES (167, 2);
INSERT INTO worldmesh.shards VALUES (168, 2);
INSERT INTO worldmesh.shards VALUES (169, 2);
INSERT INTO worldmesh.shards VALUES (170, 2);
INSERT INTO worldmesh.shards VALUES (171, 2);
INSERT INTO worldmesh.shards VALUES (172, 2);
INSERT INTO worldmesh.shards VALUES (173, 2);
INSERT INTO worldmesh.shards VALUES (174, 2);
INSERT INTO worldmesh.shards VALUES (175, 2);
INSERT INTO worldmesh.shards VALUES (176, 2);
INSERT INTO worldmesh.shards VALUES (177, 2);
INSERT INTO worldmesh.shards VALUES (178, 2);
INSERT INTO worldmesh.shards VALUES (179, 2);
INSERT INTO worldmesh.shards VALUES (180, 2);
INSERT INTO worldmesh.shards VALUES (181, 2);
INSERT INTO worldmesh.shards VALUES (182, 2);
INSERT INTO worldmesh.shards VALUES (183, 2);
INSERT INTO worldmesh.shards VALUES (184, 2);
INSERT INTO worldmesh.shards VALUES (185, 2);
INSERT INTO worldmesh.shards VALUES (186, 2);
INSERT INTO worldmesh.shards VALUES (187, 2);
INSERT INTO worldmesh.shards VALUES (188, 2);
INSERT INTO worldmesh.shards VALUES (189, 2);
INSERT INTO worldmesh.shards VALUES (190, 2);
INSERT INTO worldmesh.shards VALUES (191, 2);
INSERT INTO worldmesh.shards VALUES (192, 2);
INSERT INTO worldmesh.shards VALUES (193, 2);
INSERT INTO worldmesh.shards VALUES (194, 2);
INSERT INTO worldmesh.shards VALUES (195, 2);
INSERT INTO worldmesh.shards VALUES (196, 2);
INSERT INTO worldmesh.shards VALUES (197, 2);
INSERT INTO worldmesh.shards VALUES (198, 2);
INSERT INTO worldmesh.shards VALUES (199, 2);
INSERT INTO worldmesh.shards VALUES (200, 2);
INSERT INTO worldmesh.shards VALUES (201, 2);
INSERT INTO worldmesh.shards VALUES (202, 2);
INSERT INTO worldmesh.shards VALUES (203, 2);
INSERT INTO worldmesh.shards VALUES (204, 2);
INSERT INTO worldmesh.shards VALUES (205, 2);
INSERT INTO worldmesh.shards VALUES (206, 2);
INSERT INTO worldmesh.shards VALUES (207, 2);
INSERT INTO worldmesh.shards VALUES (208, 2);
INSERT INTO worldmesh.shards VALUES (209, 2);
INSERT INTO worldmesh.shards VALUES (210, 2);
INSERT INTO worldmesh.shards VALUES (211, 2);
INSERT INTO worldmesh.shards VALUES (212, 2);
INSERT INTO worldmesh.shards VALUES (213, 2);
INSERT INTO worldmesh.shards VALUES (214, 2);
INSERT INTO worldmesh.shards VALUES (215, 2);
INSERT INTO worldmesh.shards VALUES (216, 2);
INSERT INTO worldmesh.shards VALUES (217, 2);
INSERT INTO worldmesh.shards VALUES (218, 2);
INSERT INTO worldmesh.shards VALUES (219, 2);
INSERT INTO worldmesh.shards VALUES (220, 2);
INSERT INTO worldmesh.shards VALUES (221, 2);
INSERT INTO worldmesh.shards VALUES (222, 2);
INSERT INTO worldmesh.shards VALUES (223, 2);
INSERT INTO worldmesh.shards VALUES (224, 2);
INSERT INTO worldmesh.shards VALUES (225, 2);
INSERT INTO worldmesh.shards VALUES (226, 2);
INSERT INTO worldmesh.shards VALUES (227, 2);
INSERT INTO worldmesh.shards VALUES (228, 2);
INSERT INTO worldmesh.shards VALUES (229, 2);
INSERT INTO worldmesh.shards VALUES (230, 2);
INSERT INTO worldmesh.shards VALUES (231, 2);
INSERT INTO worldmesh.shards VALUES (232, 2);
INSERT INTO worldmesh.shards VALUES (233, 2);
INSERT INTO worldmesh.shards VALUES (234, 2);
INSERT INTO worldmesh.shards VALUES (235, 2);
INSERT INTO worldmesh.shards VALUES (236, 2);
INSERT INTO worldmesh.shards VALUES (237, 2);
INSERT INTO worldmesh.shards VALUES (238, 2);
INSERT INTO worldmesh.shards VALUES (239, 2);
INSERT INTO worldmesh.shards VALUES (240, 2);
INSERT INTO worldmesh.shards VALUES (241, 2);
INSERT INTO worldmesh.shards VALUES (242, 2);
INSERT INTO worldmesh.shards VALUES (243, 2);
INSERT INTO worldmesh.shards VALUES (244, 2);
INSERT INTO worldmesh.shards VALUES (245, 2);
INSERT INTO worldmesh.shards VALUES (246, 2);
INSERT INTO worldmesh.shards VALUES (247, 2);
INSERT INTO worldmesh.shards VALUES (248, 2);
INSERT INTO worldmesh.shards VALUES (249, 2);
INSERT INTO worldmesh.shards VALUES (250, 2);
INSERT INTO worldmesh.shards VALUES (251, 2);
INSERT INTO worldmesh.shards VALUES (252, 2);
INSERT INTO worldmesh.shards VALUES (253, 2);
INSERT INTO worldmesh.shards VALUES (254, 2);
INSERT INTO worldmesh.shards VALUES (255, 2);
INSERT INTO worldmesh.spent_posts VALUES (2, -2);
INSERT INTO worldmesh.transactions VALUES (1, 1, 'command', '\xffffffffffffffffffffffffffffffff', 5, '\x01', -1);
SELECT pg_catalog.setval('worldmesh.mail_sequence_seq', 2, true);
SELECT pg_catalog.setval('worldmesh.transactions_sequence_seq', 1, true);
ALTER TABLE ONLY worldmesh.accounts
    ADD CONSTRAINT accounts_origin_key_key UNIQUE (origin, key);
ALTER TABLE ONLY worldmesh.accounts
    ADD CONSTRAINT accounts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY worldmesh.assets
    ADD CONSTRAINT assets_pkey PRIMARY KEY (name);
ALTER TABLE ONLY worldmesh.bodies
    ADD CONSTRAINT bodies_pkey PRIMARY KEY (id);
ALTER TABLE ONLY worldmesh.characters
    ADD CONSTRAINT characters_key_key UNIQUE (key);
ALTER TABLE ONLY worldmesh.characters
    ADD CONSTRAINT characters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY worldmesh.cluster
    ADD CONSTRAINT cluster_pkey PRIMARY KEY (id);
ALTER TABLE ONLY worldmesh.mail
    ADD CONSTRAINT mail_key_key UNIQUE (key);
ALTER TABLE ONLY worldmesh.mail
    ADD CONSTRAINT mail_pkey PRIMARY KEY (sequence);
ALTER TABLE ONLY worldmesh.parties
    ADD CONSTRAINT parties_pkey PRIMARY KEY (sequence, entity);
ALTER TABLE ONLY worldmesh.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (id);
ALTER TABLE ONLY worldmesh.shards
    ADD CONSTRAINT shards_pkey PRIMARY KEY (shard);
ALTER TABLE ONLY worldmesh.spent_posts
    ADD CONSTRAINT spent_posts_pkey PRIMARY KEY (shard, post);
ALTER TABLE ONLY worldmesh.standbys
    ADD CONSTRAINT standbys_pkey PRIMARY KEY (candidate);
ALTER TABLE ONLY worldmesh.transactions
    ADD CONSTRAINT transactions_entity_hook_request_key UNIQUE (entity, hook, request);
ALTER TABLE ONLY worldmesh.transactions
    ADD CONSTRAINT transactions_pkey PRIMARY KEY (sequence);
CREATE INDEX characters_by_account ON worldmesh.characters USING btree (account);
CREATE INDEX mail_by_addressee ON worldmesh.mail USING btree (addressee, is_for_body, sequence);
CREATE INDEX parties_by_entity ON worldmesh.parties USING btree (entity, sequence);
CREATE INDEX standing_bodies ON worldmesh.bodies USING btree (standing_in) WHERE (standing_in IS NOT NULL);
