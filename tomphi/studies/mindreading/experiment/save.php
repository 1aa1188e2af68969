<?php
// Keeps what the experiment posts, and replies with the attempt's id once it is on the disk.
// Opened in a browser, it says whether it can save.

// Best is a folder that the web server may write and does not serve, such as "/home/lab/trials".
// With none, it makes one beside itself, under a name that nobody can guess: trials-3f9c...
const FOLDER = "";
const MAX_BYTES = 5000000;
const MAX_FILES = 50000;

function reply(int $status, string $text): void
{
    http_response_code($status);
    header("Content-Type: text/plain; charset=utf-8");
    header("Access-Control-Allow-Origin: *");
    exit($text);
}

function folder(): string
{
    $folder = FOLDER;
    if ($folder === "") {
        $made = preg_grep('/^trials-[0-9a-f]{32}$/', scandir(__DIR__));
        $folder = __DIR__ . "/" . (reset($made) ?: "trials-" . bin2hex(random_bytes(16)));
    }
    if (!is_dir($folder)) {
        mkdir($folder, 0777, true);
        file_put_contents("$folder/.htaccess", "Require all denied\n");
    }
    return $folder;
}

function write(string $path, string $text): void
{
    $draft = dirname($path) . "/.draft-" . bin2hex(random_bytes(8));
    $file = fopen($draft, "xb");
    $whole = fwrite($file, $text) === strlen($text) && fflush($file);
    if (!$whole || (function_exists("fsync") && !fsync($file)) || !fclose($file)) {
        throw new RuntimeException("cannot write $draft");
    }
    rename($draft, $path);
}

// The last row by its headings; null unless the text is a whole table of the experiment's.
function last_row(string $text): ?array
{
    $lines = fopen("php://memory", "r+");
    fwrite($lines, $text);
    rewind($lines);
    $headings = $last = fgetcsv($lines, 0, ",", '"', "") ?: [];
    for ($count = 0; $cells = fgetcsv($lines, 0, ",", '"', ""); $count++) {
        $last = $cells;
    }
    $row = count($last) === count($headings) ? array_combine($headings, $last) : [];
    $whole = substr($text, -1) === "\n" && $count === max(1, (int) ($row["answers"] ?? -1));
    $named = preg_match('/^a[0-9a-f]{16}$/D', $row["attempt"] ?? "") && isset($row["finished"]);
    return $whole && $named ? $row : null;
}

// A finished attempt is never replaced. An unfinished one gives way to a longer one.
function keep(string $folder, array $row, string $text): void
{
    $names = scandir($folder);
    if (count($names) > MAX_FILES) {
        throw new RuntimeException("$folder holds " . MAX_FILES . " files");
    }
    $attempt = $row["attempt"];
    $unfinished = "$folder/$attempt-unfinished.csv";
    if ($row["finished"] === "1") {
        write("$folder/$attempt-" . hash("crc32b", $text) . ".csv", $text);
        if (is_file($unfinished)) {
            unlink($unfinished);
        }
    } elseif (!preg_grep("/^$attempt-[0-9a-f]{8}\\.csv$/", $names)) {
        if (!is_file($unfinished) || filesize($unfinished) < strlen($text)) {
            write($unfinished, $text);
        }
    }
}

set_error_handler(function (int $level, string $message) {
    throw new RuntimeException($message);
}, E_WARNING | E_NOTICE);
try {
    $text = file_get_contents("php://input", false, null, 0, MAX_BYTES + 1);
    if (strlen($text) > MAX_BYTES) {
        reply(413, "Error: a post holds " . MAX_BYTES . " bytes at most.");
    }
    $posted = $_SERVER["REQUEST_METHOD"] === "POST";
    if ($posted && !($row = last_row($text))) {
        reply(400, "Error: this is not a whole table of answers.");
    }
    flock($lock = fopen(__FILE__, "r"), LOCK_EX); // one post at a time, where the disk allows it
    $folder = folder();
    if ($posted) {
        keep($folder, $row, $text);
        reply(200, $row["attempt"]);
    }
    write("$folder/.test", "");
    reply(200, "Ready to save.");
} catch (Throwable $error) {
    error_log("save.php: " . $error->getMessage()); // the reply must not give the folder's name away
    reply(500, "Error: cannot save. The web server must be allowed to write the folder; see its log.");
}
