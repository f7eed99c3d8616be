"""The limits on input, each well above real use. docs/input.md says what happens past each."""

from datetime import timedelta

MIB = 1 << 20

# A packed file may unpack to whichever of these two allows more. GDELT's tables unpack threefold.
MAX_UNPACKED_BYTES = 256 * MIB
MAX_UNPACK_RATIO = 50
MAX_LIST_BYTES = 1 * MIB
MAX_DOWNLOAD_BYTES = 128 * MIB
MAX_FEED_TABLE_BYTES = 512 * MIB
MAX_FEED_TABLE_ROWS = 200_000

MAX_RSS_FEEDS = 5_000
MAX_RSS_BYTES = 16 * MIB
MAX_RSS_ITEMS = 10_000
MAX_RSS_SECONDS = 30.0
MAX_RSS_FILE_BYTES = 64 * MIB
# A parsed tag takes far more memory than its text, so a document may have one for each so many
# bytes of its limit.
XML_BYTES_A_TAG = 16
# A workbook may have whichever of these two allows more. Real ones have under one tag a byte.
MAX_WORKBOOK_TAGS = 2_000_000
MAX_WORKBOOK_TAGS_A_BYTE = 4
MAX_SHEET_ROWS = 1_048_576

MAX_ROW_BYTES = 8 * MIB
MAX_LIST_ITEMS = 20_000
MAX_JSON_DEPTH = 64
MAX_SLOT_ROWS = 20_000
MAX_BAD_ROWS_RUNNING = 10_000
MAX_REJECT_CHARS = 1_000
MAX_TIME_AHEAD = timedelta(days=1)

# Together these keep an article's record under 600 kB, even if JSON escapes every character.
MAX_URL_CHARS = 4_096
MAX_TITLE_CHARS = 1_000
MAX_TEXT_CHARS = 10_000
MAX_NAME_CHARS = 120
MAX_NAMES = 128
MAX_EVENTS = 1_000
