<?php

declare(strict_types=1);

const CLIENTS = 12;

function check(string $what, mixed $expected, mixed $actual): void
{
    if ($expected !== $actual) {
        throw new RuntimeException("$what: expected " . json_encode($expected) . ', got ' . json_encode($actual));
    }
}

/** @return list<PDO> */
function connect(int $count): array
{
    return array_map(fn () => new PDO('pgsql:'), range(1, $count));
}

$tests = [
    'clients keep their settings, and their statements of equal names' => function (): void {
        $statements = [];
        foreach (connect(CLIENTS) as $n => $client) {
            $client->exec("SET app.tenant = $n");
            $statements[] = $client->prepare("SELECT current_setting('app.tenant')::int + $n * 100 + ?");
        }
        for ($step = 0; $step < 20; $step++) {
            foreach ($statements as $n => $statement) {
                $statement->execute([$step]);
                check("client $n", $n * 101 + $step, $statement->fetchColumn());
            }
        }
    },
    'a statement is deallocated inside a transaction without aborting it' => function (): void {
        [$client] = connect(1);
        $client->exec('CREATE TABLE notes (id serial, body text)');
        $insert = $client->prepare('INSERT INTO notes (body) VALUES (?)');
        $insert->execute(['first']);
        $client->beginTransaction();
        $insert = null;
        $client->exec("INSERT INTO notes (body) VALUES ('second')");
        check('lastInsertId', '2', $client->lastInsertId());
        $client->commit();
        check('rows', 2, $client->query('SELECT count(*) FROM notes')->fetchColumn());
    },
    "lastInsertId gives the client's own id outside a transaction" => function (): void {
        $clients = connect(CLIENTS);
        $clients[0]->exec('CREATE TABLE posts (id serial)');
        for ($id = 1; $id <= 5 * CLIENTS; $id++) {
            $client = $clients[$id % CLIENTS];
            $insert = $client->prepare('INSERT INTO posts DEFAULT VALUES');
            $insert->execute();
            $insert = null; // PDO now sends DEALLOCATE, as it does for most applications.
            try {
                check('lastInsertId', (string) $id, $client->lastInsertId($id % 2 ? null : 'posts_id_seq'));
            } catch (PDOException $error) {
                // Only a pool's very first use may fail.
                check('the insert and the error', [1, '55000'], [$id, $error->getCode()]);
            }
        }
    },
    'large objects are written and read' => function (): void {
        [$client] = connect(1);
        $client->beginTransaction();
        $oid = $client->pgsqlLOBCreate();
        fwrite($client->pgsqlLOBOpen($oid, 'w'), str_repeat('lob', 50000));
        $client->commit();
        $client->beginTransaction();
        check('content', md5(str_repeat('lob', 50000)), md5(stream_get_contents($client->pgsqlLOBOpen($oid, 'r'))));
        $client->pgsqlLOBUnlink($oid);
        $client->commit();
    },
    'a scrollable cursor works outside a transaction' => function (): void {
        [$client] = connect(1);
        $rows = $client->prepare('SELECT generate_series(1, 9)', [PDO::ATTR_CURSOR => PDO::CURSOR_SCROLL]);
        $rows->execute();
        check('last', [9], $rows->fetch(PDO::FETCH_NUM, PDO::FETCH_ORI_LAST));
        check('prior', [8], $rows->fetch(PDO::FETCH_NUM, PDO::FETCH_ORI_PRIOR));
    },
];

$failures = 0;
foreach ($tests as $name => $test) {
    try {
        $test();
        echo "ok: $name\n";
    } catch (Throwable $error) {
        echo "FAILED: $name: {$error->getMessage()}\n";
        $failures++;
    }
}
exit($failures === 0 ? 0 : 1);
