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
    key text,
    look text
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
CREATE TABLE worldmesh.ended_sessions (
    id bigint NOT NULL,
    expires bigint NOT NULL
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
    state bigint DEFAULT 0 NOT NULL,
    message bytea NOT NULL,
    why text DEFAULT ''::text NOT NULL,
    is_from_body bigint DEFAULT 0 NOT NULL,
    refusal text
);
CREATE SEQUENCE worldmesh.mail_sequence_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE worldmesh.mail_sequence_seq OWNED BY worldmesh.mail.sequence;
CREATE TABLE worldmesh.namesakes (
    key text NOT NULL,
    account bigint NOT NULL
);
CREATE TABLE worldmesh.parties (
    sequence bigint NOT NULL,
    entity bigint NOT NULL,
    object_server bigint NOT NULL,
    before bytea NOT NULL,
    after bytea NOT NULL,
    is_delta bigint DEFAULT 0 NOT NULL,
    undo bytea,
    snapshot bytea
);
CREATE TABLE worldmesh.pruning (
    id bigint NOT NULL,
    sequence bigint NOT NULL,
    undated_at bigint NOT NULL,
    CONSTRAINT pruning_id_check CHECK ((id = 0))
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
    sender bigint,
    committed_at bigint,
    reply bytea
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
INSERT INTO worldmesh.bodies VALUES (1, NULL, 'player', 'harbour', 2, 40, 3, 1, NULL, -5, 2147483647, 77, 65535, -2, '[{"name":"rot","ticks_left":19,"delay_ticks":0}]', NULL, 512, 4, '\x81a4676f6c6407');
INSERT INTO worldmesh.bodies VALUES (-1, 123, 'player', 'harbour', 2, 40, 3, 1, -2, -5, 2147483647, 77, 65535, -2, '[{"name":"rot","ticks_left":19,"delay_ticks":0}]', NULL, 512, 4, '\x81a4676f6c6407');
INSERT INTO worldmesh.characters VALUES (1, 5, 0, 'Zoë', 'zoë', 'Zoë');
INSERT INTO worldmesh.cluster VALUES (0, 1, NULL, 1798561049262, 123456, '{"last_id":9,"last_space":1,"founding":1}', NULL);
INSERT INTO worldmesh.ended_sessions VALUES (77, 4294967295);
INSERT INTO worldmesh.format VALUES (2);
INSERT INTO worldmesh.mail VALUES (1, '\x00000000000000000000000000000001', -1, 1, 229, 0, 0, '\x01', '', 1, NULL);
INSERT INTO worldmesh.mail VALUES (2, '\x00000000000000000000000000000002', -1, 1, 229, 1, 0, '\x02', '', 1, NULL);
INSERT INTO worldmesh.mail VALUES (3, '\x00000000000000000000000000000003', -1, 2, 138, 0, 2, '\x03', 'no room', 0, 'too dear');
INSERT INTO worldmesh.parties VALUES (1, 1, 3, '\x80', '\x81a4676f6c6409', 0, '\x00', NULL);
INSERT INTO worldmesh.parties VALUES (1, 2, 3, '\x80', '\x81a4676f6c6409', 0, '\x00', NULL);
INSERT INTO worldmesh.parties VALUES (2, 3, 3, '\x28b52ffd60a80e4d000008000100a45fbd0f81', '\x28b52ffd60a80e450000000100a55fbd0f81', 1, '\x00', NULL);
INSERT INTO worldmesh.parties VALUES (3, 3, 3, '\x28b52ffd60a80e4d000008010100a45fbd0f81', '\x28b52ffd60a80e450000000100a55fbd0f81', 1, '\x28b52ffd60a80e4d000008010100a45fbd0f81', NULL);
INSERT INTO worldmesh.pruning VALUES (0, 0, 1798561049242);
INSERT INTO worldmesh.records VALUES (1, 1, 4, '\x81a4676f6c6409');
INSERT INTO worldmesh.records VALUES (2, 1, 4, '\x81a4676f6c6409');
INSERT INTO worldmesh.records VALUES (3, 2, 4, '\x81a56974656d737247a72cbb66f86ebd448689ee275bde17d8dc4c829bd79da4f6559fc5420487af5481a6b3f39cc18033329ac98b27db1727abfb1ccd17cb8f0c4ff01d7692a689fa9a2901ba0d944de4abe9f0f09c03eea5e9988d8b1fc36034995f39fcca2802cc660fad292d8a4f30ca038039e26a0319ff90d336e383036dfbaa548054e6a5a4c3607d4254f3cbd03a1de3401678fde37900902ac93fb8bb46ca4cfdbb7027989d7c36ee0aa3af133bf8946fe92218a9abdacf3ac807b5814e7e631d2f663ff04fd14f0510bedaa260a61373e33f81d80efd1400f1ad0e1849f6e34f2df9a11cc5fd6e7f81327a319f62940358a7df67edc456dd6d9f01f269460fe13ff9a0a6a57c740dc6c549be7c21b5d20fa79d8fa51b519d9a0d05551dc5497dc46ce547ebb347a3ba0de7877efe218794492fa4d92c7dc605895fc39b1dbfad73168d1eb93b2f0c6a11c8501a04bc5e638968034e1ed34ad2a13b7378f7f1e2d01300aeb48ba5d5d74870e309d7715cfa9c7ffe8c5c536f4e355d0eef2d5557fe2947f3a058a7b171f5d020f6d06756f927bd1ffca1a57fe75cb4a44154f9e9a10688606ac2a6eeb33f3a027c80046ff4eb335fdbe8c7c2b4aee3ffabffbcbd05dfcc7894886e268aa1f42c5dc6a925d1349784be75d57838fb11c18437216660f48f9a60c3afe14579ce07b278d5f2a75a5746840681f89595f31af851f32ceaab7935928bb96ed148779be984449d11b5d295187fa4970e5113b12edd258774c28f6e7c5644a7c78fe6b8a0250a2b89ea8e51cc9d315b39a8a3c683f3073670965c7dd69af92f4cf7b7723008ee698f7e2df4ead627a788b0d33eef803f4d3eefc44ccdeec91e20ff48cd54bee1092c216539b56f155442cb48a0f7a5ed0c579ac8b045a528494fbac617ec8a469857dbc29f3988fe8c6a425d60879fc333ab79f4075ef60df4a8a8e9cc0b68f8bc1301b72f2aedfbbcf05b11962e69ea01d5427b4455572afe2bdd9560da3755343e686aca20a0bbe8014283e1a669943b2da054d2919aa5f3ddbfbc4aa20c578012c77715e6814d076b7060581931153eec4888ef1ca314903bff0cebe182c1a3ff56f5e8f989e804d0e0ed911960ab0b9c5350f6e33f7c9b4f9adb7c87fccc4100de357ed9e13c635db92fa2bcb5ddfa184a3c9bf4a9681786700d7451279dd17bf31302c04e3769d5ed8fb307f90b20d632446d17247c691a837549096a62e82b98c658cc88cbd6838dbe97a27669eb37dd9f5353182a2a6d5699197f95098807642fe7aed75990418a0bbecff1891beeb9ee0b0939e0d654d53819381026da78dd3a7fa2f90e0d5e7c1b5a3a40a947b7c1e910ea998c25ec854ac2822174b86ab960dd807a9fb98079560f75a6a36b59cf956e2fd080eb3b55d4b0c1ffc94f9367cc703ed52437d4995b2f397788ece96560adefadaee47f41b01d79c398f51c5a35a5b1d2e93ec663a578b266dad648678d38d82776f1dbefc5a63e5f2112f647c465979d74360d3f797d6a353c9b0c47eff3ccf2dd3382333fba0374b84c63f84aa0c6d9480e1528e4da9690a7cb7ec8deb5530cfab276f3e2c57d213d4b327db7760866a3a038332e253636361c0a0ebaa9499d11bedc669a322cb2f313299d4606b801be2b47146870eac686674399e7b92c053387c101b8e8aceb6f34030801a752b2f6ce2c2cf892d25d6c089b759fe92e7e5e5fe1415362d92a313b4d06c9b82117178c680669004ae79862a8c323bb6b4965b6587fc41bf02da66b823c541980cff282ecfd4682198cb1926eb3fdd7ceadf9289a0d8ee9ae3243f9999aa4db7ee36ee0c79796586f04587e45a99b58ef57bc3f3fd4f30173d5181813bb6f098ab6485bf07b1ec105c43112770e1e6dbad60d9726e73d6e6cc9832ceb53329010e672dc21be09dec452dddd1844f12652bf2ed77a395ec4995c04827a3c725bf49ca714a110389d006e17af61f2fe7848a142f1ef5f80eda26109efb9259b7deb308165ea858257335919dbd9c781d4250bef03e7c8bb552de070ad57dec291d2ec8d8d5c4db39b70172a054b3d694b266e1e5550afef14efa57c13362a41ec1fb0201b728d38c6d4bdc1cf6c2fb9c0ea0d29f677f5e01bd982d4a9c3c1515cc88079b67d490af8296f5cfb049e022ab5bb070d23af4b8187e51739eda8906f7d3838926cf0fd084d4982fab4a1ac92a5962d94ac70a20156e2907c52972cad0571605aef465ccf94cdbd59d46a28b70a9780c1d62e3bd547e916d22e485d1a08f2cbd5a85a2eb21427dba7ede26c456b721f8875f971bc50c2cd88fcf658d93c63ecf0a9f980dbace3e87272c03def05c162412ca8cf90ae09b289c75278d843032b8a6409a74a6ef64e16a3ece03679d461e355f4d275ea3b8a530f0309d72a088d2a63c8840b2c52dadbb1a4b9a4780daee25beccd4076f7c352b97641e348cc840c137ba159b2ec6e91a55d5e08c5aeba4d00aa475106fe5d65154530ad43186fb62ab4808e1a942decd99e619a51b6cb38a49f8cf835e08f0d8dc5773a5f7f46c0b209235584804ad7ec8da1e6aab37f07ebfdf1bb82566a66d30ea71686e829bcb3eeedb254608f66614f55bae704ea5a8f962c74f4565f4424f18266fa2d721de7bb2e1b3cebd168a9656a48aaf6d7ed5a7580fd18aca7ec12997f959ed6f32c324c27b8435fa833831afb7bb1eea85da30f2dd88b83bb4bada3e262babc2ea6f602c23e45f5a6e8b0e51186a86b54f99fd296350a3cb8037f679c1f1422cdf9b5b585fa088b578fe72fb7a3de8ff7966cdaa2098a9ec89a5b4d12ed2968466e41c7c35d0664345554d1bb5cae097de8c6839019c6bcca5d85cf0ed5911069a428f673b0666c109ab7cde621021a46870015eae2f5702cd814f5a5ee56e8c19342da67d5209df9d4a3cc147ec0d907a2c7ab0ceafce397e2fa4e45050d61153145cdc08d396312a373af8d47d7bffc671cbbf3394592a9fd2e58116798a14c191bb4e86975f75646e4fb103ffc615cf5663fc123a3329de67c46abe27342ce5a3997ef859099444465d4cc9d94bfcf4d37e6e2731e207c30b0d23bd1d627d3633e4163f005c6013d2e130a0f4247efacc4f1112cb9cd1a18532d54968cbedb1a090099ac5ec2da1643020f720c571506f1498d3ed134c461ae7a4e6ae4f9a93ce0e8a9999004553d3222ad717a0fec47ff632ddfdc7ad6af19b2ebb75c402671545d7cd5b3ba65f331ecada61f1a8c54908421f0d6ba449cd1a65be0fbb23bfcf616a13e6951b08665e1e4ac4bb6ba9a3173075b36cc8bbe5bbdfc7f958d6f27e31c6b331752ec55f81048204c7c7b34a43c62240bb5392062b128f687fb0c6ea6fb785ca0f34f0a654bfac34a9dfc530fd2d8f644c37a4dc14b4765e941abb521712d5d5b682fbf4041a1e18a3ec8ca2b04fe97e6e593c33851af46becb3cbc0bd780a58f9849dcc3bcd88f1b64b918384da20fe0868d3046abfe39f02ef6c112c89c311e69cf35a9358c3904eeb1c6acbb657cc71255a3688ea4a81fbb4ca28cfd239c2c62e7e38cd86e56a2b2e248ec13e1479e11cf50c4ca3b694a68141a7453f62b1f3631376dbae2fd7afcdf100517a39c083ba66f666699cbcb2cd62fbf31c96810fb26ba8c18f6cd6e55e16b2c1d41aff4b7a5c028944ddf46b53f72dad162b1d0e4c4ee4c75a2101ab463cddd4215283befdfb583bd8b20416da40f3861f8213baa2051bb17e6f65245a8efe4043813b17b6b38cbb90f748389c74f0430f132f957503f11e978f3623bca14cc250b1b6119ab2557b350d52bd8ee9def818b061ea65d453af8b57a87814b2a8bb299a567ec18ba01a8afef53acc7f3bca961b259fb78e8348cbedb7450335734c13a21d31e60874a6107ef3b35de9e4481bc52b9128d439ab7ebe5f0bb396037194096f3c9643630a101e147abe32a8a7f424051b621888bd2eaa9b31d9e32fb40ad68d5c1bfd8c96099e8c3ff360a5e29c247ab2e02009b1e215075dde909fd71f8652a9d3c7c43c22923b61b0eafe956582e8909212a3ed4ccd20f4a0005b21615bd74963e157c4c0dc207dd72906d7093f2fef6067f12d16bcde3541bc2ed60c1542dab32bcb173e79e77cd2f629d23830eefe0ae38fb52a88f9c07a302f6ffac367311e87c411cc2144871e2e5cbc4b22db1178cd8254ad8feed8f58361188c26323b4acb67540d5d11c629c212df3a52e235e2206406eb93f7f1c11a51dcf3a1f915b39ac8655132c1b73b783ca3b90b9be2e5fae95db5e6894bb2eee1d35354a224fe3bf04ffe58e0f262897181d2e99c4f4716a8c2398c7451bd22dda71f1f46406743f402ff86c29d7fa8db3be0a4356abfd460962c3a2aeacc5433f0fbd8303a5f89351b6f7a08d3e8bd35a0e70766783f96c27885aff674906143225bc040dafb9511782e8df15613902f678f0190871d4461b6eddab4091af22c1b8a877aa5825b13d3eb9102345d6732fb71d31181ce06ebdee5f667f0dfde43770d0551419c7aa9e2def5fb69c1d2e7ffe0493f19dd51ca55cf43b59b2c0e26bd9297d47b882e6fb5a7b29a99e35fdd3732a3bbe815fd8a4246bdd0cab4ed2c3277961fea078cc71344af82319960a2f830a4332ef57bb8a2cf01b3a71b0f068f0ceda7d12ce9ae7b89403efc54fbf12ade0a4653309da46f2019e144a5ff25042a9fe4aa18594ed3cf34f47e12c9ce27bab4dfa7ab5bea940600b23db122af3e0d401efa68ddd2435de5ea2770470fd92e10dccee0c6b15425f0543edc26d0af586215280ed71e752523bcf6a43ce72e1ae712a564b90b1d30fc351d8b0f6ef492b1bab93076163b1ca7cb499691934279f1bad338cedd6cec16f57900fcd7e7e24f7382f4d568751b5bcfef05eb559e11686851c188251288a62b383ecdeb729731820a7fb382959cc93c2998d87c58b0f4441d58459764081dfdbd26d81a3d14fb1a4b2651b43cc29579ba6ebd06c63fb812998a27a6e221735b02f8a17e788367414acb59b8284f89a80b7a302386c38a086a0d97ae85eaeb75ddd25e6dc81b92d41d0f4a93f518a9b7da96e82fa8dbe996756bee402a31f66fd16b71e6bdfa2752ef2ec47d60093e0fbbd30a84eaeb18b69f7b55b8845808bba44dbc61e7e47321d324050525dcc2dca222c908f95c73c044d0c4e58c0f013ca848cf3d299c8a8163d8f90babe01666f2b8343f1ed06420c2c9d3433fbc5a9ab4c282d5f0744f6dfedc379ff6fe62f3c993ca34925ed97d7be639f5a498cfced7fb967818d29fc0abd683cab25f425ea8ca6426e4125d9a528ec0e45e5a81d090d3ca1561ad92915199188d65ecc85ef30029c6b23a404ebc01ac92ec0394cd2ad833dc3643dd317fbcacddea112925d71e18d1b34312559595ba31fb81e0eb1c99f62cff2ff73fb0f27902438009f8869c2733e3f72f2d92fd7f15ace0a6abe9c135eaa3b5fe0b1726791b49a1c4f315ab8d7ffb492ed115e33102d5905d11309600bec731074bf4f3a0e3343ec174defa79b24898b48ff3c1e1d3368d01789b685615b5832c0d24727e0c7a5ce0ec81da3cc531d401840a324e4275e3d184aadb09fcd31c7172cfda2c0f84769bb07c39dfb25844b013985066373f402');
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
INSERT INTO worldmesh.transactions VALUES (1, 1, 'command', '\xffffffffffffffffffffffffffffffff', 5, '\x01', -1, 1798561049314, '\x09');
INSERT INTO worldmesh.transactions VALUES (2, 1, 'command', '\x000000000000000000000000000003e8', 5, '\x01', -1, 1798561049341, '\x00');
INSERT INTO worldmesh.transactions VALUES (3, 1, 'command', '\x000000000000000000000000000003e9', 5, '\x01', -1, 1798561049341, '\x00');
SELECT pg_catalog.setval('worldmesh.mail_sequence_seq', 3, true);
SELECT pg_catalog.setval('worldmesh.transactions_sequence_seq', 3, true);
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
ALTER TABLE ONLY worldmesh.ended_sessions
    ADD CONSTRAINT ended_sessions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY worldmesh.mail
    ADD CONSTRAINT mail_key_key UNIQUE (key);
ALTER TABLE ONLY worldmesh.mail
    ADD CONSTRAINT mail_pkey PRIMARY KEY (sequence);
ALTER TABLE ONLY worldmesh.namesakes
    ADD CONSTRAINT namesakes_pkey PRIMARY KEY (key, account);
ALTER TABLE ONLY worldmesh.parties
    ADD CONSTRAINT parties_pkey PRIMARY KEY (sequence, entity);
ALTER TABLE ONLY worldmesh.pruning
    ADD CONSTRAINT pruning_pkey PRIMARY KEY (id);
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
CREATE UNIQUE INDEX characters_by_look ON worldmesh.characters USING btree (look);
CREATE INDEX ended_sessions_by_expiry ON worldmesh.ended_sessions USING btree (expires);
CREATE INDEX mail_by_addressee ON worldmesh.mail USING btree (addressee, is_for_body, state, sequence);
CREATE INDEX mail_by_state ON worldmesh.mail USING btree (state, sequence);
CREATE INDEX parties_by_entity ON worldmesh.parties USING btree (entity, sequence);
CREATE INDEX standing_bodies ON worldmesh.bodies USING btree (standing_in) WHERE (standing_in IS NOT NULL);
