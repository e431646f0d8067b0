"""A name and an opening price for any ticker."""

from zlib import crc32

BUNDLED = {
    "ACME": ("Acme Corporation", 10_000.0),
    "BETA": ("Beta Labs", 8_000.0),
    "GAMMA": ("Gamma Energy", 12_000.0),
}

# Round dollars, of the order of the real price in 2025, so that a bot's share counts suit them.
_WELL_KNOWN = {
    "AAPL": ("Apple", 235),
    "AMD": ("Advanced Micro Devices", 155),
    "AMZN": ("Amazon.com", 230),
    "AVGO": ("Broadcom", 330),
    "BA": ("Boeing", 225),
    "BAC": ("Bank of America", 50),
    "BRK.B": ("Berkshire Hathaway", 495),
    "COST": ("Costco Wholesale", 960),
    "CVX": ("Chevron", 153),
    "DIA": ("Dow Jones Industrial Average ETF", 455),
    "DIS": ("Walt Disney", 118),
    "F": ("Ford Motor", 12),
    "GLD": ("Gold ETF", 335),
    "GME": ("GameStop", 23),
    "GOOG": ("Alphabet Class C", 234),
    "GOOGL": ("Alphabet Class A", 233),
    "HD": ("Home Depot", 415),
    "IBM": ("International Business Machines", 250),
    "INTC": ("Intel", 25),
    "IWM": ("Russell 2000 ETF", 238),
    "JNJ": ("Johnson & Johnson", 178),
    "JPM": ("JPMorgan Chase", 295),
    "KO": ("Coca-Cola", 68),
    "MA": ("Mastercard", 585),
    "META": ("Meta Platforms", 750),
    "MSFT": ("Microsoft", 500),
    "NVDA": ("Nvidia", 170),
    "PFE": ("Pfizer", 24),
    "PG": ("Procter & Gamble", 160),
    "PLTR": ("Palantir Technologies", 152),
    "QQQ": ("Nasdaq-100 ETF", 575),
    "SPY": ("S&P 500 ETF", 650),
    "TLT": ("Long Treasury Bond ETF", 88),
    "TSLA": ("Tesla", 350),
    "UNH": ("UnitedHealth Group", 315),
    "V": ("Visa", 345),
    "WMT": ("Walmart", 101),
    "XOM": ("Exxon Mobil", 110),
}
_LEAST_CENTS, _MOST_CENTS = 2_000, 30_000


def company(symbol: str) -> tuple[str, float]:
    """The price is in cents. An unknown ticker's comes from its letters alone."""
    if symbol in BUNDLED:
        return BUNDLED[symbol]
    if known := _WELL_KNOWN.get(symbol.replace("-", ".").replace("/", ".")):
        return known[0], 100.0 * known[1]
    cents = _LEAST_CENTS + crc32(symbol.encode(errors="replace")) % (_MOST_CENTS - _LEAST_CENTS)
    return f"{symbol} Inc.", float(cents)
